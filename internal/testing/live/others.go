package live

import "github.com/modelpin/modelpin/agents"

// The agents that take any provider. They are not among Adapters, since their tests are their own.
var (
	Cline   = other("cline", ".bin/cline", "medium", "medium")
	Copilot = other("copilot", ".bin/copilot", "medium", "medium")
	Droid   = other("droid", ".bin/droid", "custom:medium-0", "medium")
	Kilo    = other("kilo", "@kilocode/cli-linux-x64/bin/kilo", "standin/medium", "medium")
	Kimi    = other("kimi", ".bin/kimi", "medium", "medium-1")
	Pi      = other("pi", ".bin/pi-acp", "standin/medium", "medium")
)

// Others lists them all.
var Others = []Adapter{Cline, Copilot, Droid, Kilo, Kimi, Pi}

func other(name, bin, model, wire string) Adapter {
	profile := func() agents.Profile {
		profile, _ := agents.ByName(name)
		return profile
	}
	return Adapter{Name: name, profile: profile, bin: bin, Model: model, Wire: wire}
}
