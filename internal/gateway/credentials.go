package gateway

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
)

// TokenHeader may carry the token of an agent that sends its own credentials, in place of the URL's path.
const TokenHeader = "X-Modelpin-Token"

var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

func (g *Gateway) isToken(value string) bool {
	return subtle.ConstantTimeCompare([]byte(value), []byte(g.token)) == 1
}

// authenticate reports whether r bears the job's token, and returns its path without one.
func (g *Gateway) authenticate(r *http.Request) (path string, ok bool) {
	if first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); g.isToken(first) {
		return "/" + rest, true
	}
	offered := []string{r.Header.Get(TokenHeader), r.URL.Query().Get("key")}
	for _, name := range keyHeaders {
		offered = append(offered, strings.TrimPrefix(r.Header.Get(name), "Bearer "))
	}
	return r.URL.Path, slices.ContainsFunc(offered, g.isToken)
}

// address points out at the provider, with the provider's credentials and without the job's token.
func (g *Gateway) address(out *http.Request, path string, protocol api) {
	query := out.URL.Query()
	out.Header.Del(TokenHeader)
	if g.config.Provider.Key != "" || g.isToken(query.Get("key")) {
		query.Del("key")
	}
	for _, name := range keyHeaders {
		if g.config.Provider.Key != "" || strings.Contains(out.Header.Get(name), g.token) {
			out.Header.Del(name)
		}
	}
	switch key := g.config.Provider.Key; {
	case key == "":
	case protocol == messages && !g.config.Provider.Bearer:
		out.Header.Set("X-Api-Key", key)
	case protocol == gemini && !g.config.Provider.Bearer:
		out.Header.Set("X-Goog-Api-Key", key)
	default:
		out.Header.Set("Authorization", "Bearer "+key)
	}
	for name, values := range g.config.Provider.Header {
		out.Header[http.CanonicalHeaderKey(name)] = values
	}

	target := *g.upstream
	for name, values := range target.Query() {
		query[name] = values
	}
	target.RawPath = strings.TrimSuffix(target.EscapedPath(), "/") + path
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+path, query.Encode()
	out.URL, out.Host = &target, ""
}
