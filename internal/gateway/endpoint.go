package gateway

// Host is the address on which every gateway listens.
const Host = "127.0.0.1"

// Route is an agent's way to its provider, through a gateway that need not be serving yet.
// Planning the agent's profile fills in Provider, and the caller chooses the rest.
type Route struct {
	Origin, Token string
	Upstream      string // the base URL that the job names in place of the settings' own, if any
	Provider      Provider

	// Sandboxed says that the route is the only way out of a sandbox. The agent then has a new home, and gets only
	// the variables that its profile sets.
	Sandboxed bool
	// SandboxHome is that home if it outlasts the job. The sandbox shows it at the same path.
	SandboxHome string
}

// Endpoint returns what to give the agent.
func (r Route) Endpoint() Endpoint {
	return Endpoint{Origin: r.Origin, Token: r.Token, Keyed: r.Provider.keyed()}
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
