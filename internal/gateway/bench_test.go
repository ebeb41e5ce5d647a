package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkRequest sends 200 KB of conversation and tools, and reads a stream of 20 events, over loopback.
// What the gateway adds is the difference between its time and the bare proxy's.
func BenchmarkRequest(b *testing.B) {
	const (
		tool = `{"name":"Read","description":"Reads a file.","input_schema":{"type":"object","properties":{"path":{"type":"string"}}}}`
		line = `\tif err := run(\"job\"); err != nil { return err } // goes on\n`
	)
	message := `{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"` + strings.Repeat(line, 15) + `"}]}`
	body := `{"model":"big","stream":true,"tools":[` + strings.Repeat(tool+",", 19) + tool + `],"messages":[` +
		strings.Repeat(message+",", 200_000/len(message)) + message + `]}`
	answer := opensBig + strings.Repeat(says, 18) + stops
	r := newRig(b, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		flush(w, answer)
	})
	bare := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.SetURL(r.base) }})
	defer bare.Close()
	for _, proxy := range [][2]string{{"ReverseProxy", bare.URL}, {"gateway", r.origin}} {
		b.Run(proxy[0], func(b *testing.B) {
			b.ReportAllocs()
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				request := r.request("/v1/messages", body)
				request.URL.Host = strings.TrimPrefix(proxy[1], "http://")
				if got := r.send(request); got.body != answer {
					b.Fatalf("%+v", got)
				}
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
		})
	}
}
