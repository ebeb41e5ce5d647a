package cli

import (
	"regexp"
	"strings"
)

// flagOf holds the flag of acpprobe that sets each field of seller.Job.
var flagOf = map[string]string{
	"Model": "model", "Effort": "effort", "Mode": "mode", "ConfigID": "config-id", "AllowedModels": "allowed-models",
	"AuthMethod": "auth-method", "Attachments": "attach", "AllowCommands": "allow-commands", "Dir": "cwd", "Env": "env",
	"MCPServers": "mcp-config", "Permissions": "permissions", "FailOnDenied": "fail-on-denied", "TrustJobSettings": "trust-job-settings",
	"Deadline": "timeout", "StartTimeout": "start-timeout", "Resume": "resume", "Catalog": "catalog",
	"Enforce": "enforce", "Upstream": "upstream", "WireModel": "wire-model", "OtherWireModels": "allow-model", "ServedAs": "served-as",
	"Sandbox": "sandbox", "Mounts": "mount", "MountsRW": "mount-rw", "SandboxHome": "sandbox-home", "AllowHosts": "allow-host",
	"BudgetUSD": "budget", "MaxRequests": "max-requests", "Prices": "price",
}

// WithFlags rewrites a message of the library for a user of acpprobe: where it names a field of seller.Job, it then
// names the flag. A quoted value that is just such a name is someone's text, and stays.
func WithFlags(message string) string {
	if !strings.Contains(message, "Job.") {
		return message
	}
	return regexp.MustCompile(`"Job\.\w+"|\bJob\.\w+( set to\b)?`).ReplaceAllStringFunc(message, func(match string) string {
		if flag, ok := flagOf[strings.TrimSuffix(strings.TrimPrefix(match, "Job."), " set to")]; ok {
			return "--" + flag
		}
		return match
	})
}
