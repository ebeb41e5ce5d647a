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

// The ways of signing in, as Gemini's settings name them.
const (
	geminiByKey     = "gemini-api-key"
	geminiByProxy   = "gateway" // it needs no key
	geminiByVertex  = "vertex-ai"
	geminiByAccount = "oauth-personal"
)

func geminiSelectedSignIn(l *launch) string {
	method, _ := agentfile.At(l.userFile(geminiSettings), "security.auth.selectedType").(string)
	return method
}

// geminiSignIn returns how an enforced job signs in: as the user does where that can work, and else with GEMINI_API_KEY.
// Only Gemini can renew a token from Google, so those stay out of the sandbox, and away from a provider that the job names.
func geminiSignIn(l *launch, env variables) string {
	renews := !l.Sandboxed && (l.Gateway.Upstream == "" || env.get("GEMINI_API_KEY") == "")
	_, unsaved := os.Stat(filepath.Join(l.userFolder(), ".gemini", "oauth_creds.json"))
	switch method := cmp.Or(geminiSelectedSignIn(l), geminiByProxy); {
	case method == geminiByProxy && env.get("GOOGLE_GEMINI_BASE_URL") != "",
		method == geminiByVertex && (env.get("GOOGLE_API_KEY") != "" || renews && env.get("GOOGLE_CLOUD_LOCATION") != ""),
		method == geminiByAccount && renews && unsaved == nil:
		return method
	}
	return geminiByKey
}

// geminiVertexURL returns where Gemini finds Vertex AI. A key goes to no region's host.
func geminiVertexURL(env variables) string {
	switch location := env.get("GOOGLE_CLOUD_LOCATION"); {
	case location == "us" || location == "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	case location != "global" && env.get("GOOGLE_API_KEY") == "":
		return "https://" + location + "-aiplatform.googleapis.com"
	}
	return "https://aiplatform.googleapis.com"
}

func providerOfGemini(l *launch) (gateway.Provider, error) {
	env := geminiVariables(l)
	provider := gateway.Provider{KeyAsSent: true, Header: http.Header{}}
	switch geminiSignIn(l, env) {
	case geminiByAccount:
		provider.URL, provider.API = cmp.Or(env.get("CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"), gateway.CodeAssist{}
	case geminiByVertex:
		provider.URL, provider.Key = cmp.Or(env.get("GOOGLE_VERTEX_BASE_URL"), geminiVertexURL(env)), env.key("GOOGLE_API_KEY")
	default:
		provider.URL, provider.Key = cmp.Or(env.get("GOOGLE_GEMINI_BASE_URL"), geminiURL), env.key("GEMINI_API_KEY")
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

// routeGemini adds to the profile's table what the other ways of signing in need.
func routeGemini(l *launch, env variables, settings profilefile.Tree) {
	switch geminiSignIn(l, env) {
	case geminiByAccount:
		l.setenv("CODE_ASSIST_ENDPOINT", l.via.URL())
	case geminiByVertex:
		if l.setenv("GOOGLE_VERTEX_BASE_URL", l.via.URL()); l.via.Keyed {
			l.setenv("GOOGLE_API_KEY", l.via.Token)
		}
	case geminiByKey:
		profilefile.Put(settings, geminiByKey, "security", "auth", "selectedType")
		if method := geminiSelectedSignIn(l); method != "" && method != geminiByKey {
			l.leaveOut("the sign-in " + method + ", in place of which this job needs GEMINI_API_KEY")
		}
	}
}

func planGemini(l *launch) error {
	if !l.Harden && !l.enforced() {
		return nil
	}
	settings, env := l.jobFile(geminiSettings), geminiVariables(l)
	for name := range strings.FieldsSeq(`GEMINI_MODEL GEMINI_API_KEY_AUTH_MECHANISM GOOGLE_GENAI_API_VERSION
		GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_PROJECT_ID GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS`) {
		if value := env.get(name); value != "" {
			l.setenv(name, value) // neither the sandbox nor a folder that is not trusted gets the user's .env
		}
	}
	if l.enforced() {
		routeGemini(l, env, settings)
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
