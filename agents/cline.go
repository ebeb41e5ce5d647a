package agents

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
)

func cline() Profile { return builtIn("cline", providerOfCline, planCline) }

const clineProvidersVariable = "CLINE_PROVIDER_SETTINGS_PATH"

// clineUser is the provider that a user of Cline has chosen.
type clineUser struct {
	file     string // the name of providers.json
	provider string
	settings profilefile.Tree
	key      string // empty for a sign-in, whose token Cline renews in that file
	signedIn bool   // to a service that Cline uses over ACP unless variables name another
}

func readClineUser(l *launch) clineUser {
	path := cmp.Or(l.getenv(clineProvidersVariable), filepath.Join(clineSettingsFolder(l), "providers.json"))
	l.ownFolder = filepath.Dir(path)
	user := clineUser{file: filepath.Base(path)}
	saved := l.userFile(user.file)
	user.provider = cmp.Or(l.getenv("CLINE_PROVIDER"), textAt(saved, "lastUsedProvider"), "cline")
	if l.getenv("CLINE_PROVIDER") == "" && l.getenv("CLINE_API_KEY") != "" { // Cline takes that for a key to its own service
		user.provider = "cline"
	}
	user.settings, _ = profilefile.Get(saved, "providers", user.provider, "settings").(profilefile.Tree)
	user.key = strings.TrimSpace(cmp.Or(l.getenv("CLINE_API_KEY"), textAt(user.settings, "apiKey")))
	for _, name := range []string{"cline", "cline-pass", "openai-codex"} {
		user.signedIn = user.signedIn || textAt(saved, "providers", name, "settings", "auth", "accessToken") != ""
	}
	return user
}

func clineSettingsFolder(l *launch) string {
	return filepath.Join(cmp.Or(l.getenv("CLINE_DATA_DIR"), filepath.Join(l.folder("CLINE_DIR", ".cline"), "data")), "settings")
}

func providerOfCline(l *launch) (gateway.Provider, error) {
	user := readClineUser(l)
	provider := gateway.Provider{Key: user.key, Header: headersAt(user.settings, strings.TrimSpace, "headers"), URL: cmp.Or(
		textAt(user.settings, "baseUrl"), textAt(l.userFile("models.json"), "providers", user.provider, "provider", "baseUrl"),
		l.file.Providers[user.provider].URL.First(l.fill))}
	if l.err == nil && user.key == "" && textAt(user.settings, "baseUrl") == "" {
		return provider, unroutable("Cline has no API key for its provider "+user.provider+", and renews a sign-in only in its own files",
			"give it a key with: cline auth --provider NAME --apikey KEY --modelid MODEL")
	}
	return provider, l.err
}

func planCline(l *launch) error {
	user := readClineUser(l)
	if l.Harden {
		hardenCline(l)
	}
	if !l.enforced() && (user.key == "" || user.signedIn && l.getenv("CLINE_API_KEY") == "") {
		return nil
	}
	// Over ACP, Cline takes the provider and its key only from variables.
	l.setenv("CLINE_PROVIDER", user.provider)
	if !l.via.Keyed {
		l.setenv("CLINE_API_KEY", cmp.Or(user.key, "none")) // a local server needs none, but Cline wants one
	}
	listClineModels(l, user)
	settings := profilefile.Tree{"provider": user.provider}
	maps.Copy(settings, user.settings)
	if l.enforced() {
		for _, name := range []string{"apiKey", "auth", "headers", "aws", "sap"} {
			delete(settings, name)
		}
		settings["baseUrl"] = l.via.URL()
	}
	// The copy has no other provider, so that Cline cannot renew a sign-in in a file that is then thrown away.
	l.jobFiles["providers.json"] = profilefile.Tree{"version": 1, "lastUsedProvider": user.provider, "providers": profilefile.Tree{
		user.provider: profilefile.Tree{"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"},
	}}
	l.setenv(clineProvidersVariable, filepath.Join(l.jobFolder(), "providers.json"))
	return nil
}

// listClineModels adds the model that the user has saved to the selector, which has only those of Cline's catalog.
func listClineModels(l *launch, user clineUser) {
	entry := profilefile.Tree{}
	own, _ := profilefile.Get(l.readUserFile("models.json"), "providers", user.provider).(profilefile.Tree)
	maps.Copy(entry, own)
	for _, model := range []string{textAt(user.settings, "model"), l.getenv("CLINE_MODEL")} {
		// An entry would replace what the catalog knows of a model, so only a provider with no real catalog gets one.
		if model != "" && user.provider == "openai-compatible" && profilefile.Get(entry, "models", model) == nil {
			profilefile.Put(entry, model, "models", model, "id")
		}
	}
	if l.enforced() && entry["provider"] != nil {
		profilefile.Put(entry, l.via.URL(), "provider", "baseUrl")
	}
	l.jobFiles["models.json"] = profilefile.Tree{"version": 1, "providers": profilefile.Tree{user.provider: entry}}
	if saved := textAt(user.settings, "model"); saved != "" && l.getenv("CLINE_MODEL") == "" {
		l.setenv("CLINE_MODEL", saved)
	}
}

// hardenCline turns off each subagent that names a model or a provider of its own. No setting can override those.
func hardenCline(l *launch) {
	var tools []any
	for _, dir := range []string{filepath.Join(l.Dir, ".cline", "agents"), filepath.Join(l.folder("CLINE_DIR", ".cline"), "agents")} {
		files := subagentFiles(dir)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if text := files[file]; bytes.Contains(text, []byte("modelId")) || bytes.Contains(text, []byte("providerId")) {
				words := strings.FieldsFunc(strings.ToLower(frontMatterName(text)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
				tools = append(tools, "subagent_"+cmp.Or(strings.Join(words, "_"), "agent"))
				l.out.Dialect.LeftOut = append(l.out.Dialect.LeftOut, "the subagent "+file+", which names its own model")
			}
		}
	}
	if len(tools) == 0 {
		return
	}
	const variable = "CLINE_GLOBAL_SETTINGS_PATH"
	settings := agentfile.JSON(cmp.Or(l.getenv(variable), filepath.Join(clineSettingsFolder(l), "global-settings.json")))
	own, _ := agentfile.Decode[struct {
		Disabled []any `json:"disabledTools"`
	}](settings) // the document keeps the error
	settings.Set(append(own.Disabled, tools...), "disabledTools")
	path, err := l.save("global-settings.json", settings)
	l.fail(err)
	l.setenv(variable, path)
}
