package gateway

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/secret"
)

// Host is the address on which every gateway listens.
const Host = "127.0.0.1"

// Provider is the one that an agent would reach by its user's own settings.
type Provider struct {
	URL    string      // empty if they do not say
	Key    string      // empty if we hold none, as with a subscription sign-in
	Bearer bool        // Key goes in an Authorization header, whatever the protocol
	Header http.Header // further headers that the settings send
}

// Secrets returns every credential that a gateway for p holds.
func (p Provider) Secrets() []string {
	secrets := []string{p.Key}
	fields := []map[string][]string{p.Header}
	if base, err := url.Parse(p.URL); err == nil {
		fields = append(fields, base.Query())
	}
	for _, named := range fields {
		for name, values := range named {
			for _, value := range values {
				if secret.Named(name) {
					secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
				}
			}
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(value string) bool { return value == "" })
}

// Route is an agent's way to its provider, through a gateway that need not be serving yet.
// The caller chooses Origin and Token, and planning the agent's profile fills in Provider.
type Route struct {
	Origin, Token string
	Provider      Provider
}

// Endpoint returns what to give the agent.
func (r Route) Endpoint() Endpoint {
	return Endpoint{Origin: r.Origin, Token: r.Token, Keyed: r.Provider.Key != ""}
}

// Endpoint is how an agent reaches a gateway.
type Endpoint struct {
	Origin string
	// Token is the secret without which the gateway serves nobody. It never goes on a command line.
	Token string
	// Keyed says that the gateway holds the key, and Token stands in for it. Otherwise the agent sends
	// its own credentials, and the token in the URL or in TokenHeader.
	Keyed bool
}

// URL is the agent's base URL. Unless e is Keyed, it holds the token.
func (e Endpoint) URL() string {
	if e.Keyed {
		return e.Origin
	}
	return e.Origin + "/" + e.Token
}
