package agents

import (
	"bytes"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
)

const kiloMark = ".bash-permission-migrated"

func kilo() Profile {
	agent := openCode{
		app: "kilo", prefix: "KILO", files: []string{"kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"},
		folders: []string{".kilocode", ".kilo"}, modes: []string{"code", "plan", "debug", "ask", "orchestrator"},
		asks: []string{"bash", "recall", "kilo_memory_*"},
	}
	profile := builtIn("kilo", func(l *launch) (gateway.Provider, error) { return providerOfKilo(l, agent) }, func(l *launch) error {
		shieldKilosSettings(l, agent)
		return agent.plan(l)
	})
	maps.Copy(profile.file.Providers, OpenCode().file.Providers)
	return profile
}

// providerOfKilo knows that Kilo reaches its maker's service under a path of its own, in place of any that starts with /api.
func providerOfKilo(l *launch, agent openCode) (gateway.Provider, error) {
	provider, err := agent.provider(l)
	if user, _ := agent.read(l); user.id == "kilo" { // provider has reported the error
		if i := strings.LastIndex(provider.URL+"/", "/api/"); i > len("https:/") {
			provider.URL = provider.URL[:i]
		}
		provider.Prefix = "/api/openrouter"
	}
	return provider, err
}

// shieldKilosSettings gives Kilo copies of the settings that it has never loaded. It would add a "$schema" to each,
// and, unless a mark lies beside them, a rule that allows every command.
func shieldKilosSettings(l *launch, agent openCode) {
	if l.Sandboxed || l.Scratch == nil {
		return
	}
	own, copies := filepath.Join(l.userFolder(), agent.app), map[string][]byte{}
	for _, name := range append([]string{"config.json"}, agent.files...) {
		text, _ := agentfile.Read(filepath.Join(own, name)) // the plan reports one that cannot be read
		if len(text) == 0 {
			continue
		}
		if !bytes.Contains(text, []byte(`"$schema"`)) {
			copies[name] = text
		}
		if _, err := os.Stat(filepath.Join(own, kiloMark)); err != nil {
			copies[kiloMark] = nil
		}
	}
	for name, text := range copies {
		l.jobFolder()
		_, err := l.writeScratch(path.Join(settingsFolder, agent.app, name), text)
		l.fail(err)
	}
}
