package verdicts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
)

// A request's text says which of these answers it gets.
const (
	whole       = "whole"
	asAlpha     = "as alpha"
	countFalls  = "count falls"
	overloaded  = "overloaded"
	rateLimited = "rate limited"
	badKey      = "bad key"
	stall       = "stall"
	emptyObject = "empty object"
	onlyDone    = "only done"
	brokerError = "broker error"
	chatCut     = "chat cut"
)

const chatPath = "/v1/chat/completions"

// provider is a scripted provider.
type provider struct {
	stallFile string // is made when a request stalls, and made again with "-dropped" added when that request ends
	onStall   func()
	requests  atomic.Int64
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Messages [1]struct{ Content string }
	}
	body, _ := io.ReadAll(r.Body) // all of it, or the server would not notice a client that leaves
	if json.Unmarshal(body, &request) != nil {
		http.NotFound(w, r)
		return
	}
	p.requests.Add(1)
	switch request.Messages[0].Content {
	case whole:
		stream(w, message(request.Model, `"output_tokens":5`)...)
	case asAlpha:
		stream(w, message("alpha", `"output_tokens":5`)...)
	case countFalls:
		stream(w, message(request.Model, `"input_tokens":0,"output_tokens":5`)...)
	case overloaded:
		answer(w, 529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
	case rateLimited:
		answer(w, http.StatusTooManyRequests, `{"type":"error","error":{"type":"rate_limit_error","message":"Too many requests"}}`)
	case badKey:
		answer(w, http.StatusUnauthorized, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`)
	case emptyObject:
		answer(w, http.StatusOK, `{}`)
	case brokerError:
		answer(w, http.StatusOK, `{"code":1210,"msg":"no route for this model","success":false}`)
	case onlyDone:
		stream(w, `[DONE]`)
	case chatCut:
		stream(w, `{"object":"chat.completion.chunk","model":"beta","choices":[{"index":0,"delta":{"content":"Hal"}}]}`)
	case stall:
		_ = os.WriteFile(p.stallFile, nil, 0o600) // if it is missing, the test fails by its own deadline
		p.onStall()
		<-r.Context().Done()
		_ = os.WriteFile(p.stallFile+"-dropped", nil, 0o600)
	}
}

func message(model, lastCounts string) []string {
	return []string{
		fmt.Sprintf(`{"type":"message_start","message":{"type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":40,"output_tokens":1}}}`, model),
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Hello"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{` + lastCounts + `}}`,
		`{"type":"message_stop"}`,
	}
}

func stream(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
}

func answer(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}
