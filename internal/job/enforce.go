package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/secret"
)

// openGateway starts guard 4 in front of the provider that the profile found, unless it is running.
func (l *Launch) openGateway(listener net.Listener) error {
	provider := l.request.Gateway.Provider
	l.held = []string{provider.Key}
	for name := range provider.Header {
		if secret.Named(name) {
			l.held = append(l.held, provider.Header.Get(name))
		}
	}
	l.held = slices.DeleteFunc(l.held, func(key string) bool { return key == "" })
	for _, key := range l.held {
		l.Secrets.Add(key)
	}
	address := cmp.Or(l.spec.Upstream, provider.URL)
	if address == "" {
		return engine.Errorf(engine.UpstreamUnknown,
			"nothing says which provider the gateway should reach, so no agent was started; name it with --upstream")
	}
	base, err := gateway.ParseUpstream(address)
	if err != nil {
		return err
	}
	l.Gateway = gateway.Serve(listener, gateway.Config{
		Token: l.request.Gateway.Token, Upstream: base, Key: provider.Key, Bearer: provider.Bearer, Header: provider.Header,
		OnViolation: l.spec.OnViolation, Logger: l.Logger,
	})
	endpoint := l.Gateway.Endpoint()
	l.Secrets.Add(endpoint.Token)
	if l.Credentials = "passed_on"; endpoint.Keyed {
		l.Credentials = "withheld"
	}
	return nil
}

// withholdKeys takes the keys that the gateway holds out of the agent's variables and arguments, under whatever name.
func (l *Launch) withholdKeys() {
	const shortestKey = 16 // a shorter one, such as a local server's "ollama", may be part of anything
	for _, key := range l.held {
		l.Command.Env = withhold(l.Command.Env, func(_, value string) bool { return value == key })
		for _, list := range [][]string{l.Command.Env, l.Command.Args} {
			for i := range list {
				if len(key) >= shortestKey {
					list[i] = strings.ReplaceAll(list[i], key, "withheld")
				}
			}
		}
	}
}

// Blame returns why a session could not be opened or bound: a request that the gateway blocked, else err.
func (l *Launch) Blame(err error) error {
	report := l.Report()
	if report == nil || len(report.Traffic.Blocked) == 0 || !errors.Is(err, engine.AgentError) {
		return err
	}
	blocked := report.Traffic.Blocked[0]
	return &engine.Error{Code: engine.ModelBlocked, Requested: l.spec.Model, Got: blocked, Message: fmt.Sprintf(
		"the agent asked for %q while it started, and gave up when the gateway blocked that, so no prompt was sent; "+
			"take that model out of its settings, or permit it with --allow-model", blocked)}
}

// wire adds the job's own wire ids to the profile's, and has the gateway permit them from the agent's first request on.
func (l *Launch) wire(ctx context.Context) error {
	spec, dialect := l.spec, &l.Command.Dialect
	derive := dialect.Wire
	var targets map[string][]string
	dialect.Wire = func(model string) engine.Wire {
		wire := engine.Wire{ID: cmp.Or(spec.WireModel, model)}
		if spec.WireModel == "" && derive != nil {
			wire = derive(model)
		}
		wire.Allowed, wire.ServedAs, wire.Targets = spec.AllowModels, spec.ServedAs, targets
		return wire
	}
	if spec.Model == "" {
		return nil
	}
	// Only an exact id can be a broker's key, and only a report or a response can name its target.
	if spec.Catalog != nil && dialect.Wire(spec.Model).ID != "" && (spec.Enforce || dialect.ReadUpdate != nil) {
		var err error
		if targets, err = spec.Catalog.Targets(ctx); err != nil {
			l.Logger.Warn("without the catalog, a broker's own model counts as another model", "error", err)
		}
	}
	if l.Gateway == nil {
		return nil
	}
	wire := dialect.Wire(spec.Model)
	if !wire.Known() {
		return engine.Errorf(engine.WireModelUnknown, "%q stands for no one model, so the gateway has nothing to "+
			"enforce and no prompt was sent; name another, or give its id with --wire-model", spec.Model)
	}
	l.Gateway.Permit(wire)
	return nil
}

// Report returns what the gateway has seen so far, or nil if there is none.
func (l *Launch) Report() *gateway.Report {
	if l.Gateway == nil {
		return nil
	}
	report := l.Gateway.Report()
	return &report
}
