// Package job holds the parts of a job that seller.Run, the probe and the guard share:
// the launch of an agent, and the account of a turn.
package job

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/internal/recording"
	"github.com/modelpin/modelpin/internal/secret"
)

// Spec is the part of a job that shapes the agent's process. seller.Job documents the fields.
type Spec struct {
	Agent            agents.Profile
	Model            string
	Dir              string
	ScratchDir       string
	Env              []string
	MCPServers       []acp.MCPServer
	AllowCommands    bool
	TrustJobSettings bool
	StartTimeout     time.Duration

	Enforce     bool
	Upstream    string
	WireModel   string
	AllowModels []string
	ServedAs    []string
	Catalog     *broker.Catalog
	// OnViolation is told when the gateway cuts off a response.
	OnViolation func(error)

	Logger *slog.Logger
}

// Environment returns this process's environment with the job's variables added.
func (s Spec) Environment() []string { return append(os.Environ(), s.Env...) }

// Launch is an agent that is ready to start, with its gateway running. Close it.
type Launch struct {
	Command driver.Command
	Secrets *secret.Set
	Logger  *slog.Logger // hides Secrets, and is never nil

	Gateway     *gateway.Gateway // nil unless the job is enforced
	Credentials string           // what became of them at the gateway

	spec    Spec
	request agents.Request
	scratch string
	held    []string // the keys that the gateway holds
}

// Prepare works out how to start the agent. It returns a Launch even with an error, for its Secrets.
func Prepare(ctx context.Context, spec Spec) (*Launch, error) {
	l := &Launch{spec: spec, Secrets: &secret.Set{}}
	l.Logger = l.Secrets.Logger(spec.Logger)
	env := spec.Environment()
	l.Secrets.AddEnv(env)
	l.addServers(spec.MCPServers)
	dir, err := folder(spec.Dir)
	if err != nil {
		return l, err
	}
	switches := inside.From(ctx)
	l.request = agents.Request{
		Model: spec.Model, Dir: dir, Env: withhold(env, ownSecret),
		Harden:           (spec.Model != "" || spec.Enforce) && !switches.NoHardening,
		TrustJobSettings: spec.TrustJobSettings, AllowCommands: spec.AllowCommands,
		Scratch: sync.OnceValues(func() (_ string, err error) {
			l.scratch, err = os.MkdirTemp(spec.ScratchDir, "modelpin-")
			return l.scratch, err
		}),
	}
	var listener net.Listener
	if spec.Enforce {
		if listener, err = net.Listen("tcp", gateway.Host+":0"); err != nil {
			return l, engine.Errorf(engine.JobInvalid, "the gateway cannot start: %w", err)
		}
		l.request.Gateway = &gateway.Route{Origin: "http://" + listener.Addr().String(), Token: rand.Text()}
	}
	if l.Command, err = spec.Agent.Plan(l.request); err == nil && spec.Enforce {
		err = l.openGateway(listener)
	}
	if err != nil {
		if listener != nil {
			_ = listener.Close()
		}
		return l, err
	}
	l.Command.StepTimeout, l.Command.Logger = spec.StartTimeout, l.Logger
	l.withholdKeys()
	if switches.Replay != nil {
		l.replay(*switches.Replay)
	}
	if err := l.wire(ctx); err != nil {
		return l, err
	}
	if switches.Recorder != nil {
		switches.Recorder.Describe(l.settings(), l.Secrets, dir, proc.Getenv(env, "HOME"))
	}
	return l, nil
}

// WithServers returns a view of l for one session, whose Secrets also hold those of its servers.
func (l *Launch) WithServers(servers []acp.MCPServer) *Launch {
	view := *l
	view.Secrets = l.Secrets.Clone()
	view.addServers(servers)
	return &view
}

// addServers makes secrets of the credentials that servers are given.
func (l *Launch) addServers(servers []acp.MCPServer) {
	for _, server := range servers {
		for _, pair := range append(server.Env[:len(server.Env):len(server.Env)], server.Headers...) {
			l.Secrets.AddEnv([]string{pair.Name + "=" + pair.Value})
		}
	}
}

// Start starts the agent.
func (l *Launch) Start(ctx context.Context) (*driver.Agent, error) {
	agent, err := driver.Start(ctx, l.Command)
	return agent, l.WithRemedy(err)
}

// WithRemedy adds how to install the agent to an error that says it is missing.
func (l *Launch) WithRemedy(err error) error {
	if errors.Is(err, engine.AgentNotFound) && l.spec.Agent.Install != "" {
		return engine.Errorf(engine.AgentNotFound, "%w; install it with: %s", err, l.spec.Agent.Install)
	}
	return err
}

// SessionMeta returns the _meta for a session in another folder than the job's.
func (l *Launch) SessionMeta(dir string) ([]byte, error) {
	request := l.request
	request.Dir = dir
	if request.Gateway != nil {
		request.Gateway = new(*request.Gateway)
	}
	plan, err := l.spec.Agent.Plan(request)
	return plan.Dialect.SessionMeta, err
}

// Close stops the gateway, whose report can still be read, and removes the job's scratch files.
func (l *Launch) Close() {
	if l.Gateway != nil {
		l.Gateway.Close()
	}
	if err := os.RemoveAll(l.scratch); err != nil {
		l.Logger.Warn("a scratch folder is left", "error", err)
	}
}

func folder(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", engine.Errorf(engine.JobInvalid, "the job's folder: %w", err)
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return "", engine.Errorf(engine.JobInvalid, "the job's folder %q is not a folder, so no agent was started", abs)
	}
	return abs, nil
}

// ownSecret reports whether a variable holds a credential of modelpin's own, which no agent needs.
func ownSecret(name, _ string) bool {
	return name == "MODELPIN_CATALOG_KEY" || strings.HasPrefix(name, "ACPSELLER_")
}

func withhold(env []string, drop func(name, value string) bool) []string {
	kept := []string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); !drop(name, value) {
			kept = append(kept, entry)
		}
	}
	return kept
}

func (l *Launch) settings() recording.Settings {
	dialect := l.Command.Dialect
	settings := recording.Settings{Profile: l.spec.Agent.Name, Mode: dialect.Mode, Title: dialect.Title, AuthMethods: dialect.AuthMethods}
	if wire := dialect.Wire(l.spec.Model); wire.ID != l.spec.Model {
		settings.WireID, settings.WireFamily = wire.ID, wire.Family
	}
	return settings
}

func (l *Launch) replay(settings recording.Settings) {
	dialect := &l.Command.Dialect
	dialect.Mode, dialect.Title, dialect.AuthMethods = settings.Mode, settings.Title, settings.AuthMethods
	if settings.WireID != "" || settings.WireFamily != "" {
		dialect.Wire = func(string) engine.Wire { return engine.Wire{ID: settings.WireID, Family: settings.WireFamily} }
	}
}
