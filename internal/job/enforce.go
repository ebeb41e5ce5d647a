package job

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/secret"
)

// startGateway starts guard 4, and takes the real key out of what the agent will be given.
func (l *Launch) startGateway() error {
	upstream, err := l.spec.Agent.Upstream(l.request)
	if err != nil {
		return err
	}
	l.Secrets.Add(upstream.Key)
	held := []string{upstream.Key}
	for name := range upstream.Header {
		if secret.Named(name) {
			l.Secrets.Add(upstream.Header.Get(name))
			held = append(held, upstream.Header.Get(name))
		}
	}
	address := cmp.Or(l.spec.Upstream, upstream.URL)
	if address == "" {
		return engine.Errorf(engine.UpstreamUnknown, "nothing says which provider the gateway should reach, so no agent was started; name it with --upstream")
	}
	base, err := ParseUpstream(address)
	if err != nil {
		return err
	}
	l.Gateway, err = gateway.Start(gateway.Config{
		Upstream: base, Key: upstream.Key, Bearer: upstream.Bearer, Header: upstream.Header,
		OnViolation: l.spec.OnViolation, Logger: l.Logger,
	})
	if err != nil {
		return engine.Errorf(engine.JobInvalid, "the gateway cannot start: %w", err)
	}
	l.Secrets.Add(l.Gateway.Token())
	l.request.GatewayURL, l.Credentials = l.Gateway.URL(), "passed_on"
	if upstream.Key == "" {
		return nil
	}
	l.request.GatewayToken, l.Credentials = l.Gateway.Token(), "withheld"
	l.request.Env = withhold(l.request.Env, func(_, value string) bool {
		for _, key := range held { // under whatever name; a short key only as a whole value
			if value == key || len(key) >= 8 && strings.Contains(value, key) {
				return true
			}
		}
		return false
	})
	return nil
}

// ParseUpstream checks a provider's base URL. Its error leaves the URL out, since that may hold a key.
func ParseUpstream(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, engine.Errorf(engine.UpstreamUnknown, "the provider's base URL is not an http or https URL, so no agent was started")
	}
	return base, nil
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
