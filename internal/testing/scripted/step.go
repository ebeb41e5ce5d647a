package scripted

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// Prose returns the text of a step with Fill.
func Prose(size int) string {
	const sentence = "The parser reads one \"frame\" at a time, and hands its text on before it takes the next.\n"
	return strings.Repeat(sentence, size/len(sentence)+1)[:size]
}

func (a *agent) play(r *request, steps []Step) {
	for _, step := range steps {
		times := max(step.Repeat, 1)
		if line := a.line(r, step); line != nil {
			a.write(line, times)
			continue
		}
		for range times {
			a.act(r, step)
		}
	}
}

// line returns the line of a step that only writes one.
func (a *agent) line(r *request, step Step) []byte {
	switch {
	case step.Say != "":
		return r.chunk(step.Say)
	case step.Fill > 0:
		return r.chunk(Prose(step.Fill))
	case step.SayEnv != "":
		return r.chunk(step.SayEnv + "=" + os.Getenv(step.SayEnv))
	case step.SayPrompt:
		return r.chunk(r.promptText())
	case step.Update != "":
		return r.update(step.Update)
	case step.Raw != "":
		return []byte(r.expand(step.Raw))
	case step.Switch != "":
		id, value, _ := strings.Cut(step.Switch, "=")
		a.change(r.session, id, value, nil)
		return r.update(`{"sessionUpdate":"config_option_update","configOptions":` + a.snapshot(r.session) + "}")
	}
	return nil
}

func (a *agent) act(r *request, step Step) {
	switch {
	case step.Stderr != "":
		fmt.Fprintln(os.Stderr, step.Stderr)
	case step.Ask != "":
		a.write(r.chunk(string(a.call("session/request_permission", r.permission(step.Ask)).Result)), 1)
	case step.Call != "":
		a.call(step.Call, r.permission("read"))
	case step.Fetch != "":
		a.write(r.chunk(Request{Model: step.Fetch}.send()), 1)
	case step.Send != nil && step.Send.Background:
		go step.Send.send()
	case step.Send != nil:
		step.Send.send()
	case step.Result != "":
		a.reply(r, "result", r.expand(step.Result))
	case step.Fail != "":
		a.reply(r, "error", step.Fail)
	case step.Spawn != "":
		Spawn(step.Spawn)
	case step.NotePID != "":
		appendLine(step.NotePID, fmt.Sprint(os.Getpid()))
	case step.AwaitFile != "" || step.AwaitCancel:
		if !await(step.AwaitFile, r.cancelled) {
			a.reply(r, "result", `{"stopReason":"cancelled"}`)
		}
	case step.Hang:
		hang()
	case step.Exit != 0:
		syscall.Exit(step.Exit)
	}
}

func (r *request) expand(text string) string { return strings.ReplaceAll(text, "$SESSION", r.id) }

func (r *request) update(body string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%s,"update":%s}}`, encode(r.id), body)
}

func (r *request) chunk(text string) []byte {
	return r.update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + string(encode(text)) + "}}")
}

// permission lists the lasting options first, to catch a client that takes the first.
func (r *request) permission(kind string) string {
	return fmt.Sprintf(`{"sessionId":%q,"toolCall":{"toolCallId":"t1","title":"A tool","kind":%q},"options":[`+
		`{"optionId":"always","name":"Always","kind":"allow_always"},{"optionId":"never","name":"Never","kind":"reject_always"},`+
		`{"optionId":"yes","name":"Yes","kind":"allow_once"},{"optionId":"no","name":"No","kind":"reject_once"}]}`, r.id, kind)
}

// await reports whether path came to exist before cancelled was closed.
func await(path string, cancelled <-chan struct{}) bool {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
		select {
		case <-cancelled:
			return false
		case <-time.After(pause):
		}
	}
}

// Spawn leaves a stubborn process that holds stdout open, in a session of its own, and appends its pid to pidFile.
func Spawn(pidFile string) {
	child := exec.CommandContext(context.Background(), Command(Script{})[0], childArgument)
	child.Stdout, child.SysProcAttr = os.Stdout, detached()
	check(child.Start())
	appendLine(pidFile, fmt.Sprint(child.Process.Pid))
}

func appendLine(path, line string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	_, err = file.WriteString(line + "\n")
	check(err)
	check(file.Close())
}

func beStubborn() { signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE) }

// hang ends at last, so that a failed test leaves nothing for good.
func hang() {
	time.Sleep(10 * time.Minute)
	syscall.Exit(71)
}
