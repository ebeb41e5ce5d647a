package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/modelpin/modelpin/engine"
)

const maxErrorBody = 1 << 20

// modelHeaders are where OpenAI names the model that really answered.
var modelHeaders = []string{"Openai-Model", "X-Openai-Model"}

// exchange follows one forwarded request to its end. Only that request's goroutine uses it.
type exchange struct {
	gateway *Gateway
	ctx     context.Context
	route   route
	arrival *arrival
	wire    engine.Wire
	model   string // as requested
	own     bool   // model is the job's, not merely permitted

	named  bool // the response has named a model that may answer
	served bool
	failed bool
	usage  [usageFields]int64 // as told to the ledger
}

// inspect reads as much of a response as it takes to judge it. If it fails, the agent gets none of it.
func (x *exchange) inspect(response *http.Response) error {
	status := response.StatusCode
	for _, values := range response.Header {
		for i := range values {
			values[i] = x.gateway.secrets.HideString(values[i])
		}
	}
	encoding := response.Header.Get("Content-Encoding")
	packed := encoding != "" && encoding != "identity"
	switch {
	case status >= http.StatusBadRequest:
		x.fail(fmt.Sprintf("it answered HTTP %d", status))
		var body []byte
		if response.Header.Del("Content-Encoding"); !packed {
			body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough without it
		}
		if len(body) == maxErrorBody {
			body, _ = x.gateway.secrets.HidePart(body)
		}
		replaceBody(response, x.gateway.secrets.Hide(body))
		return nil
	case status < http.StatusOK || status >= http.StatusMultipleChoices:
		return fmt.Errorf("it answered HTTP %d, and a redirect would lead past the gateway", status)
	case packed:
		return fmt.Errorf("its response is compressed as %q, which was not asked for", clip(encoding))
	case !x.route.spends:
		return nil
	}
	for _, name := range modelHeaders {
		if err := x.verify(response.Header.Values(name)); err != nil {
			return err
		}
	}
	// Agents read a body as what they asked for, whatever its label says, so the body itself decides.
	body := bufio.NewReader(response.Body)
	if opensJSON(body) {
		return x.inspectWhole(response, body)
	}
	return x.inspectStream(response, body)
}

const leadingSpace = " \t\r\n\ufeff"

// opensJSON looks at the first byte that is not blank. Only JSON is padded with more than a buffer of blanks.
func opensJSON(body *bufio.Reader) bool {
	for n := 1; n <= body.Size(); n++ {
		start, err := body.Peek(n)
		if err != nil {
			return false
		}
		if last := start[n-1]; bytes.IndexByte([]byte(leadingSpace), last) < 0 {
			return last == '{' || last == '['
		}
	}
	return true
}

func (x *exchange) inspectWhole(response *http.Response, from io.Reader) error {
	body, err := io.ReadAll(io.LimitReader(from, maxBody+1))
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return errTooLarge
	}
	said, err := readAnswer(bytes.TrimLeft(body, leadingSpace))
	if err != nil {
		return err
	}
	said.last = true
	if err := x.note(said); err != nil {
		return err
	}
	if x.failed {
		body = x.gateway.secrets.Hide(body)
	}
	replaceBody(response, body)
	return nil
}

func replaceBody(response *http.Response, body []byte) {
	_ = response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}

// note accounts for what the provider said, before the agent can act on it.
func (x *exchange) note(said facts) error {
	for _, data := range said.usage {
		usage := readUsage(x.route.api, data)
		for i, count := range usage.fields() {
			if *count != nil && **count >= 0 {
				var more Report
				*more.Usage.fields()[i] = new(**count - x.usage[i])
				x.gateway.tally.add(more)
				x.usage[i] = **count
			}
		}
	}
	if err := x.verify(said.models); err != nil {
		return err
	}
	if said.failed {
		x.fail("its response reports an error")
	} else if said.last {
		x.succeed()
	}
	return nil
}

func (x *exchange) verify(models []string) error {
	for _, model := range models {
		if err := x.wire.VerifyResponse(x.model, clip(model)); err != nil {
			x.failed = true
			x.gateway.logger.Warn("the gateway cut off a response", "reason", err.Error())
			x.gateway.tally.violate(err)
			if tell := x.gateway.config.OnStop; tell != nil {
				tell(err)
			}
			return err
		}
		x.named = true
	}
	return nil
}

func (x *exchange) succeed() {
	if x.own && !x.served && !x.failed {
		x.arrival.serve()
	}
	x.served = true
}

// fail notes the provider's failure. A request that the agent gave up is none.
func (x *exchange) fail(reason string) {
	if x.failed || x.ctx.Err() != nil {
		return
	}
	x.failed = true
	x.gateway.logger.Warn("the provider failed", "reason", reason)
	if x.own {
		x.arrival.fail(failure{clause: x.gateway.secrets.HideString(reason)})
	}
}

// leave ends the exchange. A response that the agent stopped reading was served as far as it went.
func (x *exchange) leave() {
	if x.named {
		x.succeed()
	}
}

// refuse answers in place of a response that never came, or that inspect turned down.
func (x *exchange) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	message := x.gateway.secrets.HideString(err.Error())
	if errors.Is(err, engine.ModelChanged) {
		refuse(w, x.route.api, http.StatusBadRequest, message)
		return
	}
	x.fail(message)
	refuse(w, x.route.api, http.StatusBadGateway, "the provider failed: "+message)
}
