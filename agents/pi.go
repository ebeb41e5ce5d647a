package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
	"github.com/modelpin/modelpin/internal/secret"
)

func pi() Profile { return builtIn("pi", providerOfPi, planPi) }

// expandPi fills in $NAME and ${NAME}. Only pi runs a "!command", so that has no value here.
func expandPi(l *launch, text string) string {
	if strings.HasPrefix(text, "!") {
		return ""
	}
	return regexp.MustCompile(`\$([$!]|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`).ReplaceAllStringFunc(text, func(reference string) string {
		if name := strings.Trim(reference[1:], "{}"); name != "$" && name != "!" {
			return l.getenv(name)
		}
		return reference[1:]
	})
}

func providerOfPi(l *launch) (gateway.Provider, error) {
	provider, _ := providerOfTable(l) // l keeps the error
	name := l.providerName()
	_, id := l.file.Model.Split(cmp.Or(l.Model, name+"/"+textAt(l.userFile("settings.json"), "defaultModel")))
	own, _ := profilefile.Get(l.userFile("models.json"), "providers", name).(profilefile.Tree)
	if name == "openrouter" && own["baseUrl"] == nil && strings.HasPrefix(strings.TrimPrefix(id, "~"), "anthropic/") && !strings.HasSuffix(id, ":batch") {
		provider.URL = strings.TrimSuffix(provider.URL, "/v1") // pi speaks Anthropic's API to those, which adds the version
	}
	var chosen profilefile.Tree
	for _, model := range tables(own["models"]) {
		if model["id"] == id {
			chosen = model
			provider.URL = cmp.Or(textAt(model, "baseUrl"), provider.URL)
		}
	}
	expand := func(text string) string { return expandPi(l, text) }
	if stored := l.userFile("auth.json"); stored[name] != nil { // a sign-in has no key, and is passed on
		provider.Key, provider.Bearer = expand(textAt(stored, name, "key")), false
	} else if key := textAt(own, "apiKey"); key != "" {
		provider.Key, provider.Bearer = expand(key), own["authHeader"] == true
	}
	headers, _ := own["headers"].(profilefile.Tree)
	provider.Header = headersAt(headers, expand)
	if strings.Contains(provider.Key, "sk-ant-oat") || len(provider.Header) < len(headers) {
		provider.Key = "" // pi changes its requests for a subscription's token, and only it can run a header's command
	}
	for name, values := range headersAt(chosen, expand, "headers") {
		if _, credential := secret.InField(name, values[0]); credential && l.Sandboxed { // pi's copy of the file lacks it
			provider.Header[name] = values
		}
	}
	return provider, l.err
}

func planPi(l *launch) error {
	if l.enforced() {
		routePi(l)
	}
	if l.Sandboxed && l.getenv("PI_ACP_PI_COMMAND") != "" {
		l.setenv("PI_ACP_PI_COMMAND", l.getenv("PI_ACP_PI_COMMAND"))
	}
	usual := piTools([]string{"read", "bash", "edit", "write"}, l.userFile("settings.json"))
	tools := slices.Clone(usual)
	restricted := l.restricted()
	switch trusted := piTrusts(l); {
	case trusted && !l.TrustJobSettings && (l.Harden || restricted): // the job's settings could give tools back
		allowed := distrustPi(l, usual)
		tools = slices.DeleteFunc(tools, func(tool string) bool { return !slices.Contains(allowed, tool) })
	case trusted && l.Sandboxed:
		l.jobFile("settings.json")["defaultProjectTrust"] = "always"
	}
	if restricted {
		tools = restrictPi(l, tools)
	}
	if !slices.Equal(tools, usual) {
		l.jobFile("settings.json")["defaultTools"] = append([]string{}, tools...)
	}
	keepPiSessions(l)
	return nil
}

// keepPiSessions names the lasting folder of the job's sessions. The adapter notes a session's file by its path,
// and resumes with no history if that led through the scratch folder of an earlier job.
func keepPiSessions(l *launch) {
	const variable = "PI_CODING_AGENT_SESSION_DIR"
	folder := filepath.Join(l.userFolder(), "sessions")
	if l.Sandboxed {
		folder = filepath.Join(cmp.Or(l.SandboxHome, "/tmp"), l.lastingSessions("sessions"))
	} else if len(l.jobFiles) == 0 || cmp.Or(l.getenv(variable), textAt(l.userFile("settings.json"), "sessionDir")) != "" {
		return
	}
	project := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(l.Dir, "/")) // as pi names it
	l.setenv(variable, filepath.Join(folder, "--"+project+"--"))
}

// routePi takes out what would outrank the provider's URL and key, which the tables have set.
func routePi(l *launch) {
	name := l.providerName()
	for _, model := range tables(profilefile.Get(l.jobFile("models.json"), "providers", name, "models")) {
		delete(model, "baseUrl")
	}
	if l.via.Keyed {
		l.jobFiles["auth.json"] = profilefile.Tree{}
	}
}

// piTools returns the tools that settings make of those below. Names replace them; "+name" and "-name" edit them.
func piTools(below []string, settings profilefile.Tree) []string {
	list, isList := settings["defaultTools"].([]any)
	var names, edits []string
	for _, item := range list {
		if name, _ := item.(string); strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
			edits = append(edits, name)
		} else {
			names = append(names, name)
		}
	}
	if !isList || len(names) == 0 && len(edits) > 0 {
		names = slices.Clone(below)
	}
	for _, edit := range edits {
		if names = slices.DeleteFunc(names, func(name string) bool { return name == edit[1:] }); edit[0] == '+' {
			names = append(names, edit[1:])
		}
	}
	return names
}

// piTrusts reports whether pi would load the settings in the job's folder. The nearest saved decision counts.
func piTrusts(l *launch) bool {
	dir, err := filepath.EvalSymlinks(l.Dir)
	for previous := ""; err == nil && dir != previous; previous, dir = dir, filepath.Dir(dir) {
		if decision, ok := l.userFile("trust.json")[dir].(bool); ok {
			return decision
		}
	}
	return textAt(l.userFile("settings.json"), "defaultProjectTrust") == "always"
}

// distrustPi leaves the job's settings and extensions out, and returns the tools that those settings allow.
func distrustPi(l *launch, usual []string) []string {
	l.jobFiles["trust.json"] = profilefile.Tree{}
	l.jobFile("settings.json")["defaultProjectTrust"] = "never"
	for _, name := range []string{"settings.json", "mcp.json", "extensions", "skills", "SYSTEM.md", "APPEND_SYSTEM.md"} {
		if _, err := os.Lstat(filepath.Join(l.Dir, ".pi", name)); err == nil {
			l.out.Dialect.LeftOut = append(l.out.Dialect.LeftOut, ".pi/"+name)
		}
	}
	settings, err := agentfile.Decode[profilefile.Tree](l.job().JSON(".pi/settings.json"))
	l.fail(err)
	return piTools(usual, settings)
}

// restrictPi takes away the tools that the job may not run, since pi asks for no permission.
func restrictPi(l *launch, tools []string) (kept []string) {
	var denied []string
	for _, tool := range tools {
		switch {
		case l.Permissions == driver.PermitNone, !slices.Contains([]string{"read", "grep", "find", "ls"}, tool):
			denied = append(denied, tool)
		default:
			kept = append(kept, tool)
		}
	}
	if l.Permissions != driver.PermitNone && slices.Contains(denied, "bash") { // with which it would have searched
		kept = slices.Compact(slices.Sorted(slices.Values(append(kept, "find", "grep", "ls"))))
	}
	if len(denied) > 0 {
		l.out.Dialect.LeftOut = append(l.out.Dialect.LeftOut, "the tools "+strings.Join(denied, ", ")+", which pi runs without asking and so gets only with all permissions")
	}
	return kept
}
