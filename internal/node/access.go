package node

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// TokenVariable holds the token that the node asks of its clients.
const TokenVariable = "ACPSELLER_TOKEN"

func checkAddress(address, token string) error {
	host, _, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return fmt.Errorf("listen is %q, which is not HOST:PORT", address)
	case token == "" && !isLoopback(host):
		return fmt.Errorf("%s is not set, so the node listens only on loopback, which %q is not; set it, or listen on 127.0.0.1", TokenVariable, address)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New(TokenVariable + " holds white space or a character that no header can carry")
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// admit asks for the token. With none set, it still keeps out the pages in the operator's browser,
// which can post to loopback, and read it under a name of their own.
func (n *Node) admit(next http.Handler) http.Handler {
	want, origins := sha256.Sum256([]byte(n.config.Token)), http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		switch open := n.config.Token == ""; {
		case open && (origins.Check(r) != nil || !isLoopback((&url.URL{Host: r.Host}).Hostname())):
			respond(w, http.StatusForbidden, Problem{Code: "forbidden", Message: "a node without " + TokenVariable + " answers no web page, and only under a loopback name"})
		case !open && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(want[:], got[:]) != 1):
			w.Header().Set("WWW-Authenticate", "Bearer")
			respond(w, http.StatusUnauthorized, Problem{Code: "unauthorized", Message: "the token is missing or wrong; send the node's " + TokenVariable + " as a bearer token"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}
