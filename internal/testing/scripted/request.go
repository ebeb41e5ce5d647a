package scripted

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// Request is a model request to $ANTHROPIC_BASE_URL, in the shape of Anthropic's Messages API.
type Request struct {
	Model   string `json:",omitempty"`
	Text    string `json:",omitempty"` // the user's message, by which a test's provider can choose its answer
	Padding int    `json:",omitempty"` // adds this many spaces to that message

	Body     string `json:",omitempty"` // takes the place of the whole body
	Path     string `json:",omitempty"` // takes the place of /v1/messages
	Encoding string `json:",omitempty"` // the Content-Encoding header

	Background bool   `json:",omitempty"` // the agent goes on without waiting for the answer
	GiveUpAt   string `json:",omitempty"` // the agent drops the request once this file exists
}

// send returns the answer's status, followed by a semicolon.
func (r Request) send() string {
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	if r.GiveUpAt != "" {
		go func() {
			defer giveUp()
			await(r.GiveUpAt, ctx.Done())
		}()
	}
	body := cmp.Or(r.Body, fmt.Sprintf(`{"model":%s,"max_tokens":16,"stream":true,"messages":[{"role":"user","content":%s}]}`,
		encode(r.Model), encode(cmp.Or(r.Text, "Hello")+strings.Repeat(" ", r.Padding))))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+cmp.Or(r.Path, "/v1/messages"), strings.NewReader(body))
	check(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
	if r.Encoding != "" {
		request.Header.Set("Content-Encoding", r.Encoding)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "no answer;"
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body) // one that is cut off still has its status
	return fmt.Sprint(response.StatusCode, ";")
}
