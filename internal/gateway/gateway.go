// Package gateway is guard 4: a loopback proxy between an agent and its model provider. It forwards only
// requests for permitted models, cuts off responses from any other, and keeps the real key from the agent.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/secret"
)

// Config says where a gateway forwards to.
type Config struct {
	Token string // without which the gateway serves nobody
	// Upstream is the provider's base URL. The agent's path is appended to it, and its query is kept.
	Upstream *url.URL
	// Key replaces the job's token. If it is empty, the agent's own credentials are passed on.
	Key    string
	Bearer bool        // Key goes in an Authorization header, whatever the protocol
	Header http.Header // set on every request
	// OnViolation, if not nil, is called for each response that is cut off, on that request's
	// goroutine and before the agent hears of it. It must not call Close.
	OnViolation func(error)
	Logger      *slog.Logger // may be nil
}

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
	ledger    ledger

	mu     sync.Mutex
	wire   engine.Wire
	closed bool
}

// quiet takes net/http's own remarks, which would go to the process's standard error.
var quiet = log.New(io.Discard, "", 0)

// Start serves on a free loopback port until Close. Every model is permitted until Permit says otherwise.
func Start(config Config) (*Gateway, error) {
	if config.Upstream == nil {
		return nil, errors.New("it has no upstream")
	}
	listener, err := net.Listen("tcp", Host+":0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	config.Token = rand.Text()
	return Serve(listener, config), nil
}

// Serve serves on listener until Close, which closes it.
func Serve(listener net.Listener, config Config) *Gateway {
	ctx, cancel := context.WithCancel(context.Background())
	g := &Gateway{config: config, origin: "http://" + listener.Addr().String(), token: config.Token, cancel: cancel}
	g.secrets.Add(config.Key)
	for _, fields := range []map[string][]string{config.Header, config.Upstream.Query()} {
		for name, values := range fields {
			if secret.Named(name) && len(values) > 0 {
				g.secrets.Add(values[0])
			}
		}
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
	return Endpoint{Origin: g.origin, Token: g.token, Keyed: g.config.Key != ""}
}

// Permit sets the models that requests may name from now on.
func (g *Gateway) Permit(wire engine.Wire) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wire = wire
}

// Report returns what the gateway has seen so far. After Close, it is final.
func (g *Gateway) Report() Report { return g.ledger.report() }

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
func (g *Gateway) enter() (wire engine.Wire, open bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.active.Add(1)
	}
	return g.wire, !g.closed
}
