package driver_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/scripted"
)

func methods(messages []scripted.Message) string {
	var names []string
	for _, m := range messages {
		names = append(names, strings.TrimPrefix(m.Method, "session/"))
	}
	return strings.Join(names, " ")
}

func TestTheOpeningAdvertisesOnlyNoticesAndNamesAnAbsoluteFolder(t *testing.T) {
	agent := start(t, scripted.Script{}, driver.Dialect{})
	agent.open(driver.SessionOptions{Dir: "."})
	here, _ := os.Getwd()
	received := agent.received()
	expect.Equal(t, "methods", "initialize new close", methods(received))
	expect.Contains(t, received[0].Line, `"id":1`, `"protocolVersion":1`, `"clientCapabilities":{"session":{"notices":{}}}`)
	expect.Contains(t, received[1].Line, `"params":{"cwd":`+strconv.Quote(here)+`,"mcpServers":[]}`)
}

func TestAnAgentThatCannotStartSaysWhy(t *testing.T) {
	answering := func(result string) driver.Command {
		return driver.Command{Args: scripted.Command(scripted.Script{Before: map[string][]scripted.Step{"initialize": {{Result: result}}}})}
	}
	for name, c := range map[string]struct {
		command driver.Command
		code    engine.Code
	}{
		"no command":     {driver.Command{}, engine.JobInvalid},
		"no such file":   {driver.Command{Args: []string{"modelpin-no-such-agent"}}, engine.AgentNotFound},
		"no such folder": {driver.Command{Args: scripted.Command(scripted.Script{}), Dir: filepath.Join(t.TempDir(), "gone")}, engine.JobInvalid},
		"version 2":      {answering(`{"protocolVersion":2,"agentInfo":7}`), engine.UnsupportedVersion},
		"version 0":      {answering(`{"protocolVersion":0}`), engine.UnsupportedVersion},
		"no version":     {answering(`{}`), engine.ProtocolError},
		"a null result":  {answering(`null`), engine.ProtocolError},
	} {
		_, err := driver.Start(t.Context(), c.command)
		expect.Equal(t, name, c.code, codeOf(t, err))
	}
}

func TestSignInIsTriedOnlyWhenAskedOnceAndByAMethodOfTheDialect(t *testing.T) {
	refusing := map[string][]scripted.Step{"session/new": {{Fail: `{"code":-32000,"message":"Expired"}`}}}
	for name, c := range map[string]struct {
		script  scripted.Script
		known   string
		code    engine.Code
		methods string
	}{
		"not asked":      {scripted.Script{}, "key", "", "initialize new new close close"},
		"asked":          {scripted.Script{Auth: "key"}, "key", "", "initialize new authenticate new new close close"},
		"another method": {scripted.Script{Auth: "browser"}, "key", engine.AuthRequired, "initialize new new"},
		"to no avail":    {scripted.Script{Auth: "key", Before: refusing}, "key", engine.AuthRequired, "initialize new authenticate new new"},
	} {
		agent := start(t, c.script, driver.Dialect{AuthMethods: []string{c.known}})
		for range 2 {
			_, err := agent.NewSession(t.Context(), driver.SessionOptions{})
			if expect.Equal(t, name, c.code, codeOf(t, err)); err != nil {
				expect.Contains(t, err.Error(), "its methods: "+c.script.Auth)
			}
		}
		expect.Equal(t, name, c.methods, methods(agent.received()))
	}
}

func TestAResumedSessionIsWrittenAgainAndItsHistoryIsNotTheTurns(t *testing.T) {
	history := []scripted.Step{{Say: "earlier"}, {Update: `{"sessionUpdate":"tool_call","toolCallId":"old"}`}}
	replay := map[string][]scripted.Step{"session/resume": history, "session/load": history}
	for capabilities, method := range map[string]string{
		`{"loadSession":true,"sessionCapabilities":{"resume":{}}}`:   "resume",
		`{"loadSession":true,"sessionCapabilities":{"resume":null}}`: "load",
	} {
		agent := start(t, scripted.Script{Capabilities: capabilities, Before: replay, After: replay}, driver.Dialect{})
		text, turn, err := prompt(t, agent.bind(driver.SessionOptions{Resume: "old-1"}, engine.Selection{Model: "alpha"}), "Go on")
		expect.NoError(t, err)
		expect.Equal(t, "text", "hello", text)
		expect.Equal(t, "tool calls", 0, turn.ToolCalls)
		received := agent.received()
		expect.Equal(t, "methods", "initialize "+method+" set_config_option prompt", methods(received))
		expect.Equal(t, "session", "old-1", received[1].Params.SessionID)
	}
}

func TestAnAgentThatCannotResumeIsNotGivenANewSession(t *testing.T) {
	agent := start(t, scripted.Script{Capabilities: `{"loadSession":false}`}, driver.Dialect{})
	_, err := agent.NewSession(t.Context(), driver.SessionOptions{Resume: "old-1"})
	expect.Equal(t, "code", engine.ResumeUnsupported, codeOf(t, err))
	expect.Equal(t, "methods", "initialize", methods(agent.received()))
}

func TestNoSessionCanTakeTheUpdatesOfAnother(t *testing.T) {
	agent := start(t, scripted.Script{Before: map[string][]scripted.Step{"session/new": {{Result: `{"sessionId":"same"}`}}}}, driver.Dialect{})
	agent.open(driver.SessionOptions{})
	for resume, want := range map[string]engine.Code{"": engine.ProtocolError, "same": engine.JobInvalid} {
		_, err := agent.NewSession(t.Context(), driver.SessionOptions{Resume: resume})
		expect.Equal(t, "code", want, codeOf(t, err))
	}
}
