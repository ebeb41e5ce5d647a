package seller

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/internal/secret"
)

// output takes a job's updates to its Output and OnEvent.
type output struct {
	writer  io.Writer
	onEvent func(Event)
	secrets *secret.Set
	halt    func(error)
	ended   atomic.Bool

	mu    sync.Mutex // held while the host's code runs
	reply *job.Reply
	err   error
}

func newOutput(j Job, secrets *secret.Set, halt func(error)) *output {
	out := &output{writer: j.Output, onEvent: j.OnEvent, secrets: secrets, halt: halt}
	out.reply = job.NewReply(secrets, out.text)
	return out
}

func (o *output) update(update *acp.Update) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.ended.Load():
	case update.Kind == acp.UpdateMessage:
		o.reply.Add(update.Text)
	case update.Kind == acp.UpdateToolCall:
		o.reply.Flush()
		o.emit(EventTool, string(update.Tool.Title))
	case update.Kind == acp.UpdateNotice:
		o.reply.Flush()
		o.emit(EventNotice, strings.TrimSuffix(string(update.Title+": "+update.Description), ": "))
	}
}

func (o *output) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.ended.Load() {
		o.reply.Flush()
	}
}

func (o *output) event(kind EventType, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit(kind, text)
}

func (o *output) emit(kind EventType, text string) {
	if o.onEvent != nil {
		o.onEvent(Event{kind, o.secrets.HideString(text)})
	}
}

// text stops the job if its reply has nowhere to go: it would only go on spending.
func (o *output) text(text []byte) {
	if o.writer != nil && o.err == nil {
		if _, err := o.writer.Write(text); err != nil {
			o.err = engine.Errorf(engine.OutputFailed, "the reply cannot be written: %w", err)
			o.halt(o.err)
		}
	}
	if o.onEvent != nil {
		o.onEvent(Event{EventText, string(text)})
	}
}

// end delivers the rest, unless a cancelled job's host is still stuck in an earlier delivery.
func (o *output) end() error {
	o.ended.Store(true)
	if !o.mu.TryLock() {
		return nil
	}
	defer o.mu.Unlock()
	o.reply.End()
	return o.err
}
