package gateway

import (
	"net/url"

	"github.com/modelpin/modelpin/engine"
)

// ParseUpstream checks a provider's base URL. Its error leaves the URL out, since that may hold a key.
func ParseUpstream(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, engine.Errorf(engine.UpstreamUnknown, "the provider's base URL is not an http or https URL, so no agent was started")
	}
	if base.User != nil {
		return nil, engine.Errorf(engine.UpstreamUnknown, "the provider's base URL holds a user or a password, which the gateway "+
			"would not send, so no agent was started; give the key in the agent's own variable")
	}
	return base, nil
}
