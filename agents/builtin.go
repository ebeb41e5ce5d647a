package agents

import (
	"embed"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
)

//go:embed profiles/*.toml
var builtInFiles embed.FS

type entry struct {
	name  string
	build func() Profile
}

// entries lists the profiles of All. Each reads its file only when it is built, so a job pays for one.
func entries() []entry {
	return []entry{
		{"claude", Claude}, {"cline", cline}, {"codex", Codex}, {"copilot", copilot}, {"droid", droid}, {"gemini", Gemini},
		{"kilo", kilo}, {"kimi", kimi}, {"opencode", OpenCode}, {"pi", pi}, {"qwen", Qwen},
	}
}

// All returns the hardened and the fronted profiles, by name. Others returns the rest.
func All() []Profile {
	var all []Profile
	for _, entry := range entries() {
		all = append(all, entry.build())
	}
	return all
}

// Names returns the names of All, at less cost.
func Names() []string {
	var names []string
	for _, entry := range entries() {
		names = append(names, entry.name)
	}
	return names
}

// ByName returns the profile of that exact name, which is one of All or "generic". It finds no agent that is only
// listed, so a seller may give it the name in a stranger's offer.
func ByName(name string) (Profile, bool) {
	for _, entry := range entries() {
		if entry.name == name {
			return entry.build(), true
		}
	}
	if name == "generic" {
		return Generic(), true
	}
	return Profile{}, false
}

// Lookup is like ByName, but finds the listed agents too.
func Lookup(name string) (Profile, bool) {
	if profile, ok := ByName(name); ok || name == "" {
		return profile, ok
	}
	others := Others()
	if i := slices.IndexFunc(others, func(p Profile) bool { return p.Name == name }); i >= 0 {
		return others[i], true
	}
	return Profile{}, false
}

// Others returns the agents that are only listed, by name. Each is the generic profile with a name and a command.
func Others() []Profile {
	var list struct {
		Agents []profilefile.File `toml:"agents"`
	}
	readBuiltIn("listed", &list)
	others := make([]Profile, len(list.Agents))
	for i := range others {
		others[i] = fromFile(&list.Agents[i])
	}
	return others
}

// builtIn returns the profile in profiles/NAME.toml, with the logic that a table cannot hold. A provider
// takes the place of the file's [provider], and a plan runs after the file's changes. Either may be nil.
func builtIn(name string, provider func(*launch) (gateway.Provider, error), plan func(*launch) error) Profile {
	var file profilefile.File
	readBuiltIn(name, &file)
	profile := fromFile(&file)
	profile.provider, profile.plan = provider, plan
	return profile
}

// readBuiltIn leaves the checks of a user's file to the tests, since these files cannot change.
func readBuiltIn[T any](name string, into *T) {
	text, err := builtInFiles.ReadFile("profiles/" + name + ".toml")
	if err == nil {
		err = toml.Unmarshal(text, into)
	}
	if err != nil {
		panic("the built-in profile " + name + ": " + err.Error())
	}
}
