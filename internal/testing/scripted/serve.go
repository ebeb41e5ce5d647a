package scripted

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// Message is a frame from the client, as far as tests look at it.
type Message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID, ConfigID, Value, ModelID, ModeID, MethodID, Cwd string
		Prompt                                                     []struct{ Type, Text string }
	}
	Result, Error json.RawMessage
	Line          string `json:"-"`
}

type agent struct {
	Script
	signedIn bool
	opened   int

	mu       sync.Mutex // guards the rest, and the sessions' options
	out      *bufio.Writer
	sessions map[string]*session
	calls    map[string]chan Message
	lastID   int
}

// request is a call of the client's that is being answered.
type request struct {
	Message
	*session
	cancelled chan struct{}
	answered  bool
}

func serve(script Script) {
	if script.Stubborn {
		beStubborn()
		defer hang()
	}
	a := &agent{Script: script, out: bufio.NewWriterSize(os.Stdout, 64<<10), sessions: map[string]*session{}, calls: map[string]chan Message{}}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 128<<20)
	var afterwards sync.WaitGroup
	for lines.Scan() {
		if script.Log != "" {
			appendLine(script.Log, lines.Text())
		}
		a.tap(lines.Bytes())
		var m Message
		check(json.Unmarshal(lines.Bytes(), &m))
		a.receive(m, &afterwards)
	}
	afterwards.Wait()
}

func (a *agent) receive(m Message, afterwards *sync.WaitGroup) {
	if m.Method == "" {
		a.mu.Lock()
		waiting := a.calls[string(m.ID)]
		delete(a.calls, string(m.ID))
		a.mu.Unlock()
		if waiting != nil {
			waiting <- m
		}
		return
	}
	r := &request{Message: m, session: a.session(m)}
	switch {
	case m.Method == "session/cancel" && r.cancel != nil:
		r.cancel()
	case m.ID == nil:
	case m.Method == "session/prompt":
		r.cancelled = make(chan struct{})
		r.cancel = sync.OnceFunc(func() { close(r.cancelled) })
		go a.turn(r, afterwards)
	default:
		a.play(r, a.Before[m.Method])
		if !r.answered {
			a.answer(r)
		}
		a.play(r, a.After[m.Method])
	}
}

func (a *agent) turn(r *request, afterwards *sync.WaitGroup) {
	steps := a.Turn
	if steps == nil {
		steps = []Step{{Say: "hello"}}
	}
	if text := r.promptText(); a.TurnFromPrompt && strings.HasPrefix(text, "[") {
		steps = nil
		check(json.Unmarshal([]byte(text), &steps))
	}
	a.play(r, steps)
	afterwards.Add(1) // what follows the result is sent even if the client leaves at once
	defer afterwards.Done()
	a.reply(r, "result", `{"stopReason":"end_turn"}`)
	a.play(r, a.After[r.Method])
}

func (r *request) promptText() (text string) {
	for _, block := range r.Params.Prompt {
		text += block.Text
	}
	return text
}

func (a *agent) answer(r *request) {
	switch r.Method {
	case "initialize":
		methods := "[]"
		if a.Auth != "" {
			methods = fmt.Sprintf(`[{"id":%q,"name":"scripted"}]`, a.Auth)
		}
		a.reply(r, "result", fmt.Sprintf(`{"protocolVersion":1,"agentInfo":{"name":"scripted","version":"1.0"},"agentCapabilities":%s,"authMethods":%s}`,
			cmp.Or(a.Capabilities, `{"loadSession":true,"sessionCapabilities":{"close":{},"resume":{}}}`), methods))
	case "authenticate":
		a.signedIn = r.Params.MethodID == a.Auth
		a.reply(r, "result", "{}")
	case "session/new", "session/load", "session/resume", "session/fork":
		if a.Auth != "" && !a.signedIn {
			a.reply(r, "error", `{"code":-32000,"message":"Authentication required"}`)
			return
		}
		a.reply(r, "result", a.state(r.session))
	case "session/set_config_option":
		a.set(r)
	case "session/close", "session/set_model", "session/set_mode", "session/set_title":
		a.reply(r, "result", "{}")
	default:
		a.reply(r, "error", `{"code":-32601,"message":"Method not found"}`)
	}
}

func (a *agent) reply(r *request, member, value string) {
	if !r.answered {
		r.answered = true
		line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%q:%s}`, r.ID, member, value)
		if a.Indent {
			var indented bytes.Buffer
			check(json.Indent(&indented, line, "", "  "))
			line = indented.Bytes()
		}
		a.write(line, 1)
	}
}

func (a *agent) write(line []byte, times int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tap(line)
	for range times {
		_, _ = a.out.Write(line) // Flush reports it
		_ = a.out.WriteByte('\n')
	}
	check(a.out.Flush())
}

func (a *agent) tap(line []byte) {
	if a.Wire != "" {
		appendLine(a.Wire, string(line))
	}
}

func (a *agent) call(method, params string) Message {
	answer := make(chan Message, 1)
	a.mu.Lock()
	id := fmt.Sprint(a.lastID) // from 0, as real agents do
	a.lastID++
	a.calls[id] = answer
	a.mu.Unlock()
	a.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params), 1)
	return <-answer
}

// ReadLog returns what the client sent to an agent with Script.Log. An agent that never started has no log.
func ReadLog(path string) (messages []Message) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		m := Message{Line: strings.TrimSpace(line)}
		if json.Unmarshal([]byte(line), &m) == nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// Prompted reports whether messages hold a prompt.
func Prompted(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool { return m.Method == "session/prompt" })
}

// Writes returns the writes in messages, in order, as ID=VALUE. The legacy setter's id is "legacy".
func Writes(messages []Message) (writes []string) {
	for _, m := range messages {
		switch m.Method {
		case "session/set_config_option":
			writes = append(writes, m.Params.ConfigID+"="+m.Params.Value)
		case "session/set_model":
			writes = append(writes, "legacy="+m.Params.ModelID)
		}
	}
	return writes
}
