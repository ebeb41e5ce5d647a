package offer

// presets holds the protocol's names for the agents that it knows.
var presets = map[string]struct{ family, harness, usageTransport string }{
	"claude": {family: "claude-code", harness: "claude-agent-acp"},
	"codex":  {family: "codex", harness: "codex-acp-ng", usageTransport: "acp-native"},
	"cursor": {family: "cursor", harness: "cursor-agent"},
}
