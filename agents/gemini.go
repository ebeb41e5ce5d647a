package agents

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
)

const geminiSettings = ".gemini/settings.json"

// Gemini returns the profile of Gemini CLI. It reads no model back, so it runs a named one only behind the gateway.
func Gemini() Profile { return builtIn("gemini", providerOfGemini, planGemini) }

// geminiVariables reads the one .env file of the user's that Gemini would.
func geminiVariables(l *launch) variables {
	own := filepath.Join(l.userFolder(), ".gemini", ".env")
	if _, err := os.Stat(own); err == nil {
		return l.readVariables(own)
	}
	return l.readVariables(filepath.Join(l.userFolder(), ".env"))
}

func providerOfGemini(l *launch) (gateway.Provider, error) {
	env := geminiVariables(l)
	provider := gateway.Provider{
		URL: cmp.Or(env.get("GOOGLE_GEMINI_BASE_URL"), geminiURL), Key: env.key("GEMINI_API_KEY"), KeyAsSent: true, Header: http.Header{},
	}
	// A comma starts the next header only if a name and a colon follow it.
	lines := regexp.MustCompile(`,(\s*[^,:]+:)`).ReplaceAllString(env.key("GEMINI_CLI_CUSTOM_HEADERS"), "\n$1")
	for line := range strings.Lines(lines) {
		if name, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(name) != "" {
			provider.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return l.holdHeaders(provider), l.err
}

func geminiSignIn(l *launch) string {
	method, _ := agentfile.At(l.userFile(geminiSettings), "security.auth.selectedType").(string)
	return method
}

// geminiUsesProxy reports whether Gemini would use its sign-in method "gateway", which needs no key.
func geminiUsesProxy(l *launch, env variables) bool {
	return cmp.Or(geminiSignIn(l), "gateway") == "gateway" && env.get("GOOGLE_GEMINI_BASE_URL") != ""
}

func planGemini(l *launch) error {
	if !l.Harden && !l.enforced() {
		return nil
	}
	settings, env := l.jobFile(geminiSettings), geminiVariables(l)
	for _, name := range []string{"GEMINI_MODEL", "GEMINI_API_KEY_AUTH_MECHANISM", "GOOGLE_GENAI_API_VERSION"} {
		if value := env.get(name); value != "" {
			l.setenv(name, value) // neither the sandbox nor a folder that is not trusted gets the user's .env
		}
	}
	if l.enforced() && !geminiUsesProxy(l, env) {
		profilefile.Put(settings, "gemini-api-key", "security", "auth", "selectedType") // a Google sign-in ignores the base URL
		if method := geminiSignIn(l); method != "" && method != "gemini-api-key" {
			l.leaveOut("the sign-in " + method + ", in place of which the gateway needs GEMINI_API_KEY")
		}
	}
	if l.Sandboxed {
		var carried []string
		for _, path := range l.file.Folder.Sandbox[geminiSettings] {
			carried = append(carried, string(path))
		}
		l.leaveOutSettings("~/"+geminiSettings, l.userFile(geminiSettings), carried...)
	}
	if l.Harden && l.wireOfTable(l.Model).Known() {
		pinGeminiHelpers(l, settings)
	}
	if l.distrusts() {
		return distrustGemini(l, settings)
	} else if l.Harden {
		l.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	}
	return nil
}

// pinGeminiHelpers puts the helpers and the user's own subagents on the job's model.
func pinGeminiHelpers(l *launch, settings profilefile.Tree) {
	overrides, _ := agentfile.At(settings, "modelConfigs.customOverrides").([]any)
	for helper := range strings.FieldsSeq(`classifier edit-corrector llm-edit-fixer summarizer-default summarizer-shell web-search web-fetch
		web-fetch-fallback loop-detection loop-detection-double-check next-speaker-checker fast-ack-helper context-snapshotter
		agent-history-provider-summarizer chat-compression-default chat-compression-3-pro chat-compression-3-flash
		chat-compression-3.1-flash-lite chat-compression-2.5-pro chat-compression-2.5-flash chat-compression-2.5-flash-lite`) {
		overrides = append(overrides, profilefile.Tree{"match": profilefile.Tree{"model": helper}, "modelConfig": profilefile.Tree{"model": l.Model}})
	}
	profilefile.Put(settings, overrides, "modelConfigs", "customOverrides")
	for _, agent := range agentfile.ReadSubagents(filepath.Join(l.userFolder(), ".gemini", "agents")) {
		profilefile.Put(settings, l.Model, "agents", "overrides", agent.Name, "modelConfig", "model")
	}
}
