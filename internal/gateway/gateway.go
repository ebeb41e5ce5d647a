// Package gateway is guard 4: a loopback proxy between an agent and its model provider. It forwards only
// requests for permitted models, cuts off responses from any other, and keeps the real key from the agent.
package gateway

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/budget"
	"github.com/modelpin/modelpin/internal/secret"
)

// Config says where a gateway forwards to.
type Config struct {
	Token    string       // the gateway serves nobody who lacks it
	Provider Provider     // its URL has passed ParseUpstream
	Env      []string     // the job's environment, which names proxies and certificate files
	Logger   *slog.Logger // may be nil
	Limits   Limits
	// OnStop, if not nil, is called when the job must be cancelled: a response named another model, a limit is
	// reached, or the agent keeps asking a provider that keeps failing. It runs on a request's goroutine, before the
	// agent hears of the cause, and may be called more than once. It must not block or call Close.
	OnStop func(error)

	// Provider and OnStop replace these.
	Upstream    *url.URL
	Key         string
	Bearer      bool
	Header      http.Header
	OnViolation func(error)
}

// Limits are what a job may spend.
type Limits = budget.Limits

// Gateway is a running proxy for one agent. Its methods are safe for concurrent use.
type Gateway struct {
	config    Config
	origin    string
	token     string
	secrets   secret.Set
	logger    *slog.Logger
	server    *http.Server
	transport *http.Transport
	cancel    context.CancelFunc
	active    sync.WaitGroup
	tally     tally
	upstream  *url.URL
	whole     *Window

	mu     sync.Mutex
	wires  []engine.Wire
	closed bool
}

// quiet takes net/http's own remarks, which would go to the process's standard error.
var quiet = log.New(io.Discard, "", 0)

// Serve serves on listener until Close, which closes it.
func Serve(listener net.Listener, config Config) *Gateway {
	if config.Upstream != nil {
		config.Provider = Provider{URL: config.Upstream.String(), Key: config.Key, Bearer: config.Bearer, Header: config.Header}
		config.OnStop = config.OnViolation
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &Gateway{config: config, origin: "http://" + listener.Addr().String(), token: config.Token, cancel: cancel}
	g.upstream, _ = url.Parse(config.Provider.URL) // the caller has checked it
	g.whole, g.tally.legacy = g.Watch(), []*Report{{}}
	for _, key := range config.Provider.Secrets() {
		g.secrets.Add(key)
	}
	g.logger = g.secrets.Logger(config.Logger)
	g.transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 8,
	}
	g.server = &http.Server{
		Handler: http.HandlerFunc(g.serve), ErrorLog: quiet, ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	g.active.Go(func() { _ = g.server.Serve(listener) })
	return g
}

// Endpoint returns what to give the agent.
func (g *Gateway) Endpoint() Endpoint {
	return Endpoint{Origin: g.origin, Token: g.token, Keyed: g.config.Provider.Key != ""}
}

// Permit sets the models that requests may name from now on. A request is the job's own if any wire pins
// its model. With no wire, as at the start, every model is permitted.
func (g *Gateway) Permit(wires ...engine.Wire) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wires = wires
}

// Close ends every request, upstream too, and waits until each is accounted for. It may be called again.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.cancel()
	_ = g.server.Close()
	g.active.Wait()
	g.transport.CloseIdleConnections()
}

// enter admits a request unless the gateway is closed. The caller then owes active a Done.
func (g *Gateway) enter() (_ permitted, open bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.active.Add(1)
	}
	return g.wires, !g.closed
}
