package driver_test

import (
	"errors"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/scripted"
)

func TestMain(m *testing.M) {
	scripted.Main()
	goleak.VerifyTestMain(m)
}

var beta = engine.Selection{Model: "beta"}

// rig is a scripted agent that has shaken hands.
type rig struct {
	*driver.Agent
	t   *testing.T
	log string
}

func start(t *testing.T, script scripted.Script, dialect driver.Dialect) rig {
	t.Helper()
	return startCommand(t, script, driver.Command{Dialect: dialect})
}

func startCommand(t *testing.T, script scripted.Script, command driver.Command) rig {
	t.Helper()
	script.Log = filepath.Join(t.TempDir(), "log")
	command.Args = scripted.Command(script)
	agent, err := driver.Start(t.Context(), command)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = agent.Close(t.Context()) })
	return rig{agent, t, script.Log}
}

func (r rig) open(options driver.SessionOptions) *driver.Session {
	r.t.Helper()
	session, err := r.NewSession(r.t.Context(), options)
	expect.NoError(r.t, err)
	return session
}

func (r rig) bind(options driver.SessionOptions, want engine.Selection) *driver.Bound {
	r.t.Helper()
	bound, err := r.open(options).Bind(r.t.Context(), want)
	expect.NoError(r.t, err)
	return bound
}

// received ends the agent, and returns all that it was sent.
func (r rig) received() []scripted.Message {
	_ = r.Close(r.t.Context())
	return scripted.ReadLog(r.log)
}

func codeOf(t *testing.T, err error) engine.Code {
	t.Helper()
	if err == nil {
		return ""
	}
	verdict, ok := errors.AsType[*engine.Error](err)
	if !ok {
		t.Fatalf("%v is a %T, not a verdict", err, err)
	}
	return verdict.Code
}
