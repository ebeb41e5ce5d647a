package agents

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/secret"
)

// claudeCarriedSettings are the user's settings that shape a job's requests, and hold neither a key nor a command.
var claudeCarriedSettings = []string{
	"modelOverrides", "availableModels", "modelSettings", "effortLevel", "maxEffortLevel", "alwaysThinkingEnabled",
	"promptCacheTtl", "subagentPromptCacheTtl", "autoCompactEnabled", "autoCompactWindow", "language", "attribution",
	"includeCoAuthoredBy", "includeGitInstructions", "skipWebFetchPreflight", "bashOutputMaxChars",
}

// carryIntoSandbox gives the agent what a job needs of the user's settings and variables, which it cannot see from there.
func (c *claudeLaunch) carryIntoSandbox() {
	c.setenv(claudeManagedVariable, "1")
	c.carryVariables()
	if model := c.user.startModel(); model != "" {
		c.setenv("ANTHROPIC_MODEL", model)
	}
	c.carrySettings("your settings.json", c.user.own, c.user.folder)
	c.carrySettings("managed-settings.json", c.user.managed, filepath.Dir(claudeManagedSettings()))
	for _, name := range []string{"CLAUDE.md", "agents", "commands", "plugins", "rules", "skills"} {
		if (agentfile.Folder{Dir: c.user.folder}).Has(name) {
			c.leaveOut("your .claude/" + name)
		}
	}
}

func (c *claudeLaunch) carrySettings(label string, text []byte, folder string) {
	settings := flattenClaudeSettings("", text)
	rules := c.sift(label, text, func(path string) bool {
		if slices.Contains(claudeCarriedSettings, path) {
			c.settings.Set(settings[path], path)
			return true
		}
		return slices.Contains([]string{"permissions.allow", "env", "model", "advisorModel", "apiKeyHelper", "awsCredentialExport", "theme"}, path)
	})
	if allowed := stringsIn(settings["permissions.allow"]); len(allowed) > 0 {
		rules["permissions.allow"] = allowed
	}
	c.rules.add(rules.anchor(folder))
}

func (c *claudeLaunch) carryVariables() {
	names := slices.Collect(maps.Keys(c.user.saved))
	for _, entry := range c.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	var left []string
	for _, name := range slices.Compact(names) {
		_, saved := c.user.saved[name]
		switch value := c.user.getenv(name); {
		case c.hardens(name), value == "":
		case harmlessToClaude(name, value):
			c.setenv(name, value)
		case saved && !reachesProvider(name):
			left = append(left, name)
		}
	}
	if len(left) > 0 {
		c.leaveOut("your settings.json: the variables " + strings.Join(left, ", "))
	}
}

// harmlessToClaude reports whether a variable is one of Claude Code's that cannot hold a key: it names a model or
// a region, or its value is a number or a short word.
func harmlessToClaude(name, value string) bool {
	const longestWord = 10
	switch {
	case secret.Named(name), strings.HasPrefix(name, "CLAUDE_CODE_CLIENT_"), strings.HasSuffix(name, "_FILE_DESCRIPTOR"):
		return false
	case hasPrefix(name, "ANTHROPIC_", "CLAUDE_") && strings.Contains(name, "_MODEL") && !strings.HasSuffix(name, "_URL"),
		hasPrefix(name, "VERTEX_REGION_", "CLOUD_ML_REGION", "ANTHROPIC_BETAS", "ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_BEDROCK_SERVICE_TIER"):
		return true
	}
	return hasPrefix(name, "CLAUDE_CODE_", "CLAUDE_AUTOCOMPACT_", "CLAUDE_STREAM_", "DISABLE_", "ENABLE_", "FORCE_PROMPT_", "MAX_", "MCP_", "BASH_DEFAULT_", "BASH_MAX_", "API_TIMEOUT_") &&
		len(value) <= longestWord && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789:.") == ""
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
