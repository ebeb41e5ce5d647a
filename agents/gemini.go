package agents

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/gateway"
)

// Gemini returns the profile of Gemini CLI. It reads no model back, so it runs a named one only behind the gateway.
func Gemini() Profile {
	return Profile{
		Name:     "gemini",
		Command:  []string{"gemini", "--acp"},
		Install:  "npm install -g @google/gemini-cli@0.61.0",
		Evidence: engine.EvidenceNone,
		provider: providerOfGemini,
		plan:     planGemini,
	}
}

func providerOfGemini(l *launch) (gateway.Provider, error) {
	getenv, err := l.variables(filepath.Join(geminiFolder(l), ".env"))
	if err != nil {
		return gateway.Provider{}, err
	}
	return gateway.Provider{URL: cmp.Or(getenv("GOOGLE_GEMINI_BASE_URL"), geminiURL), Key: getenv("GEMINI_API_KEY")}, nil
}

func geminiFolder(l *launch) string { return filepath.Join(l.folder("GEMINI_CLI_HOME"), ".gemini") }

// geminiWire knows no id for a name that lets Gemini choose.
func geminiWire(model string) engine.Wire {
	if strings.HasPrefix(model, "auto") || slices.Contains([]string{"pro", "flash", "flash-lite"}, model) {
		return engine.Wire{}
	}
	return engine.Wire{ID: model}
}

func planGemini(l *launch) error {
	l.out.Dialect.Wire = geminiWire
	if !l.Harden && !l.enforced() {
		return nil
	}
	own := geminiFolder(l)
	settings := readDocument(filepath.Join(own, "settings.json"))
	if l.enforced() {
		set(settings, "gemini-api-key", "security", "auth", "selectedType") // a Google sign-in ignores the base URL
		l.setenv("GOOGLE_GEMINI_BASE_URL", l.via.URL())
	}
	if l.via.Keyed {
		l.setenv("GEMINI_API_KEY", l.via.Token)
	}
	if l.Harden {
		if err := hardenGemini(l, own, settings); err != nil {
			return err
		}
	}
	return overlayGemini(l, own, settings)
}

type geminiOverride struct {
	Match struct {
		Model string `json:"model"`
	} `json:"match"`
	Config struct {
		Model string `json:"model"`
	} `json:"modelConfig"`
}

func hardenGemini(l *launch, own string, settings *document) error {
	set(settings, false, "general", "plan", "modelRouting")
	if geminiWire(l.Model).Known() {
		for _, subagent := range []string{"codebase_investigator", "cli_help", "generalist"} {
			set(settings, l.Model, "agents", "overrides", subagent, "modelConfig", "model")
		}
		user, _ := decode[struct {
			Configs struct {
				Overrides []jsontext.Value `json:"customOverrides"`
			} `json:"modelConfigs"`
		}](settings) // the document keeps the error
		overrides := user.Configs.Overrides
		for _, helper := range []string{
			"classifier", "edit-corrector", "llm-edit-fixer", "summarizer-default", "summarizer-shell", "web-search", "web-fetch",
			"web-fetch-fallback", "loop-detection", "loop-detection-double-check", "next-speaker-checker", "fast-ack-helper",
			"chat-compression-default", "agent-history-provider-summarizer",
		} {
			var override geminiOverride
			override.Match.Model, override.Config.Model = helper, l.Model
			overrides = append(overrides, frame.Marshal(override))
		}
		set(settings, overrides, "modelConfigs", "customOverrides")
	}
	if l.TrustJobSettings {
		l.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
		return nil
	}
	l.setenv("GEMINI_CLI_TRUST_WORKSPACE", "false")
	instructions, err := l.instructions("GEMINI.md")
	if err != nil {
		return err
	}
	usual, err := readUserSettings(filepath.Join(own, "GEMINI.md"))
	if err != nil {
		return err
	}
	_, err = l.writeScratch(".gemini/GEMINI.md", append(usual, "\n\n"+instructions...))
	return err
}

// overlayGemini gives the agent a home that has the job's settings, and links to all else in the user's own.
// Gemini takes settings from no variable or argument, and from a system file only if root owns it.
func overlayGemini(l *launch, own string, settings *document) error {
	path, err := l.save(".gemini/settings.json", settings)
	if err != nil {
		return err
	}
	overlay := filepath.Dir(path)
	l.setenv("GEMINI_CLI_HOME", filepath.Dir(overlay))
	entries, err := os.ReadDir(own)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unreadable(own, err)
	}
	for _, entry := range entries {
		if err := os.Symlink(filepath.Join(own, entry.Name()), filepath.Join(overlay, entry.Name())); !errors.Is(err, fs.ErrExist) && err != nil {
			return unwritable(err)
		}
	}
	return nil
}
