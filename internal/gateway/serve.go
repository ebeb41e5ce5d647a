package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
)

// maxBody bounds a request, a response that is not a stream, one event, and the events before a stream names its model.
const maxBody = 64 << 20

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	wires, open := g.enter()
	if !open {
		panic(http.ErrAbortHandler)
	}
	defer g.active.Done()

	path, authentic := g.authenticate(r)
	route, known := findRoute(r, path)
	switch {
	case r.Method == http.MethodHead && path == "/api/hello": // Claude Code warms its connection, with no key
	case !authentic:
		refuse(w, route.api, http.StatusUnauthorized, "this request does not bear the job's token")
	case r.Header.Get("Upgrade") != "":
		g.refuseRoute("UPGRADE", path)
		refuse(w, route.api, http.StatusUpgradeRequired, "the gateway speaks plain HTTP only") // on this status, Codex does
	case !known:
		g.refuseRoute(r.Method, path)
		refuse(w, route.api, http.StatusBadRequest, "the gateway does not know this route, so it was not forwarded")
	default:
		g.admit(w, r, path, route, wires)
	}
}

func (g *Gateway) refuseRoute(method, path string) {
	name := clip(strings.ReplaceAll(method+" "+path, g.token, "TOKEN"))
	g.logger.Warn("the gateway refused a route", "route", name)
	g.tally.add(Report{RefusedRoutes: []string{name}})
}

// admit reads a request for a known route, and forwards it unless it names a forbidden model.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request, path string, route route, wires permitted) {
	x := &exchange{gateway: g, ctx: r.Context(), route: route}
	if route.spends {
		x.arrival = g.tally.arrive()
		defer x.arrival.leave()
	}
	body, err := readBody(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, route.api, http.StatusRequestEntityTooLarge, "the request is larger than 64 MiB")
		return
	} else if err != nil {
		refuse(w, route.api, http.StatusBadRequest, "the request's body broke off")
		return
	}
	if route.spends {
		models, err := requestedModels(r, route, body)
		if err != nil {
			x.block(w, unreadableModel, fmt.Sprintf("the request was blocked, since its model cannot be read: %v", err))
			return
		}
		if i := slices.IndexFunc(models, func(model string) bool { return !wires.permits(model) }); i >= 0 {
			x.block(w, models[i], fmt.Sprintf("this job is pinned to %s, so the request for %q was blocked", wires, models[i]))
			return
		}
		x.model = models[0]
		x.wire, x.own = wires.find(x.model)
		g.tally.add(Report{Models: []Count{{Model: x.model, Requests: 1}}})
	}
	defer x.leave()
	proxy := httputil.ReverseProxy{
		Transport: g.transport, BufferPool: &copyBuffers, ErrorLog: quiet,
		ModifyResponse: x.inspect, ErrorHandler: x.refuse,
		Rewrite: func(p *httputil.ProxyRequest) {
			setBody(p.Out, body)
			g.address(p.Out, path, route.api)
		},
	}
	proxy.ServeHTTP(w, r)
}

func (x *exchange) block(w http.ResponseWriter, model, message string) {
	g, route := x.gateway, x.route
	g.logger.Warn("the gateway blocked a request", "reason", message)
	x.arrival.block(clip(model))
	g.tally.add(Report{Models: []Count{{Model: clip(model), Blocked: 1}}})
	refuse(w, route.api, http.StatusBadRequest, message)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, &http.MaxBytesError{Limit: maxBody}
	}
	if r.ContentLength < 0 {
		return io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

// setBody has out carry the bytes that were judged, labelled so that they are read as they were here.
func setBody(out *http.Request, body []byte) {
	out.Body, out.ContentLength, out.TransferEncoding, out.Trailer = nil, 0, nil, nil
	out.Header.Del("Accept-Encoding") // the transport then asks for gzip alone, and unpacks it
	out.Header.Del("Expect")
	if out.Method == http.MethodPost && len(body) > 0 {
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		out.Header.Set("Content-Type", "application/json")
	}
}

const copySize = 32 << 10

type bufferPool struct{ pool sync.Pool }

var copyBuffers = bufferPool{sync.Pool{New: func() any { return new([copySize]byte) }}}

func (p *bufferPool) Get() []byte       { return p.pool.Get().(*[copySize]byte)[:] }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[copySize]byte)(buffer)) }
