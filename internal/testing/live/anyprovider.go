package live

import "github.com/modelpin/modelpin/agents"

// The agents that take any provider. They are not among Adapters, since their tests are their own.
var (
	Cline   = anyProvider("cline", ".bin/cline", "medium", "medium")
	Copilot = anyProvider("copilot", ".bin/copilot", "medium", "medium")
	Droid   = anyProvider("droid", ".bin/droid", "custom:medium-0", "medium")
	Kilo    = anyProvider("kilo", "@kilocode/cli-linux-x64/bin/kilo", "standin/medium", "medium")
	Kimi    = anyProvider("kimi", ".bin/kimi", "medium", "medium-1")
	Pi      = anyProvider("pi", ".bin/pi-acp", "standin/medium", "medium")
)

// AnyProvider lists them all.
var AnyProvider = []Adapter{Cline, Copilot, Droid, Kilo, Kimi, Pi}

func anyProvider(name, bin, model, wire string) Adapter {
	profile := func() agents.Profile {
		profile, _ := agents.ByName(name)
		return profile
	}
	return Adapter{Name: name, profile: profile, bin: bin, Model: model, Wire: wire}
}
