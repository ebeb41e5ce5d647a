package agents

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/gateway"
)

const (
	// claudeManagedVariable takes away the say of every settings file in the provider, and turns a stored sign-in off.
	claudeManagedVariable = "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"
	claudeHeadersVariable = "ANTHROPIC_CUSTOM_HEADERS"
)

// claudeCredentials are the variables from which Claude Code takes a credential for any provider.
var claudeCredentials = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
	"AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY",
}

// ofTransport reports whether a variable says how to connect: by which proxy, and with which certificates.
func ofTransport(name string) bool {
	return hasPrefix(strings.ToUpper(name), "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_",
		"CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
}

// reachesProvider reports whether a variable is one of those by which Claude Code finds its provider and signs in.
func reachesProvider(name string) bool {
	return ofTransport(name) || slices.Contains(claudeCredentials, name) || hasPrefix(name, "ANTHROPIC_", "AWS_", "GOOGLE_", "GCLOUD_", "GCE_", "AZURE_")
}

// hardens reports whether the profile's table has set a variable for this job.
func (c *claudeLaunch) hardens(name string) bool {
	return c.Harden && c.file.Hardening.Env[name] != nil
}

// manageProvider leaves the provider to the environment. Claude Code then passes over the variables of the user's
// settings that bear on providers, models and connections, so those move to the environment.
func (c *claudeLaunch) manageProvider() {
	for _, name := range slices.Sorted(maps.Keys(c.user.saved)) {
		if !c.hardens(name) && (reachesProvider(name) || hasPrefix(name, "CLAUDE_CODE_", "_CLAUDE_CODE_", "CLOUD_ML_", "VERTEX_", "METADATA_", "DISABLE_", "NODE_TLS_")) {
			c.setenv(name, c.user.saved[name])
		}
	}
	c.setenv(claudeManagedVariable, "1")
}

// route points Claude Code at the gateway.
func (c *claudeLaunch) route() {
	cloud := c.user.cloud()
	address, tokenIn := "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
	firstParty := cloud == "" && c.keepFirstPartyHabits()
	switch {
	case cloud != "":
		address, tokenIn = "ANTHROPIC_"+cloud+"_BASE_URL", c.leaveCloudToGateway(cloud)
	case c.user.signIn(c.Sandboxed).subscription:
		tokenIn = "CLAUDE_CODE_OAUTH_TOKEN" // a subscription's requests differ in more than the key
	case firstParty:
		tokenIn = "ANTHROPIC_AUTH_TOKEN" // as an API key, the token would also go to Anthropic's other services
	}
	if c.via.Keyed {
		c.setenv(address, c.via.Origin)
		c.unsetenv(append([]string{claudeHeadersVariable}, claudeCredentials...)...)
		c.setenv(tokenIn, c.via.Token)
		if _, kept := c.user.customHeaders(); kept != "" {
			c.setenv(claudeHeadersVariable, kept)
		}
	} else {
		c.passSignInOn(address)
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		if hosts, saved := c.user.saved[name]; saved && hosts != "*" && !c.Sandboxed {
			c.pin(name, strings.TrimPrefix(hosts+","+gateway.Host, ","))
		}
	}
}

// passSignInOn routes an agent that sends its own credentials, which claudeManagedVariable would turn off. The session's
// settings outrank the files too, but they become an argument, so the token goes in a header.
func (c *claudeLaunch) passSignInOn(address string) {
	c.setenv(address, c.via.Origin)
	c.settings.Set(c.via.Origin, "env", address)
	headers := strings.TrimSpace(c.user.getenv(claudeHeadersVariable) + "\n" + gateway.TokenHeader + ": " + c.via.Token)
	c.setenv(claudeHeadersVariable, headers)
	if _, saved := c.user.saved[claudeHeadersVariable]; saved {
		c.settings.Set(headers, "env", claudeHeadersVariable)
		c.private = true
	}
}

// keepFirstPartyHabits keeps the cache marks, features and headers that Claude Code sends only to Anthropic's own host.
// It reports whether the provider is that host.
func (c *claudeLaunch) keepFirstPartyHabits() bool {
	const variable = "_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"
	upstream, err := url.Parse(cmp.Or(c.Gateway.Upstream, c.Gateway.Provider.URL))
	if !c.user.on(variable) && (err != nil || "https://"+upstream.Host != anthropicURL) {
		return false
	}
	c.pin(variable, "1")
	// Claude Code asks for these only where the host is really that one, and keeps a copy.
	if info, err := os.Stat(filepath.Join(c.user.folder, "remote-settings.json")); err == nil && info.Size() > int64(len("{}\n")) {
		c.leaveOut("the settings that your organization serves from api.anthropic.com")
	}
	return true
}
