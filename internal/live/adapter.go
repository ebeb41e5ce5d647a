package live

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/modelpin/modelpin/agents"
)

// Key is the made-up key that adapters are given.
const Key = "sk-made-up-for-the-stand-in"

// Adapter is a real adapter, as installed for the tests.
type Adapter struct {
	Name    string // its prefix in the tools folder
	profile func() agents.Profile
	bin     string
	// Model is one that it offers and that is not its default. Wire is that model's id at the provider.
	Model, Wire string
}

// The adapters.
var (
	Claude   = Adapter{"claude", agents.Claude, "claude-agent-acp", "sonnet", "claude-sonnet-5-5"}
	Codex    = Adapter{"codex", agents.Codex, "codex-acp", "gpt-5.5", "gpt-5.5"}
	CodexZed = Adapter{"codex-zed", agents.Codex, "codex-acp", "gpt-5.4", "gpt-5.4"}
)

// Profile returns the adapter's profile, with the installed command.
func (a Adapter) Profile(t testing.TB) agents.Profile {
	t.Helper()
	profile := a.profile()
	profile.Command[0] = Tool(t, a.Name, filepath.Join(".bin", a.bin))
	return profile
}

// Env makes a new home, and returns the variables of a user whose provider is at url.
func (a Adapter) Env(t testing.TB, url string) []string {
	t.Helper()
	home := t.TempDir()
	if a.profile().Name == "claude" {
		return []string{"HOME=" + home, "ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key}
	}
	config := fmt.Sprintf("model_provider = \"standin\"\n[model_providers.standin]\nname = \"stand-in\"\n"+
		"base_url = %q\nenv_key = \"STANDIN_KEY\"\nwire_api = \"responses\"\n", url+"/v1")
	if err := os.CopyFS(home, fstest.MapFS{".codex/config.toml": {Data: []byte(config)}}); err != nil {
		t.Fatal(err)
	}
	return []string{"HOME=" + home, "STANDIN_KEY=" + Key}
}
