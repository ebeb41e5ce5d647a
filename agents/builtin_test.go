package agents

import (
	"slices"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/profilefile"
	"github.com/modelpin/modelpin/internal/testing/expect"
)

func TestEachBuiltInFileWouldPassAsAUsersOwn(t *testing.T) {
	for _, name := range Names() {
		text, err := builtInFiles.ReadFile("profiles/" + name + ".toml")
		expect.NoError(t, err)
		file, err := profilefile.Parse(name, text)
		expect.NoError(t, err)
		profile, _ := ByName(name)
		equal(t, "the file and the profile", []string{name, file.Grade}, []string{profile.Name, string(profile.Grade)})
	}
}

func TestAListedAgentIsFoundOnlyByThoseWhoAskForOne(t *testing.T) {
	names := Names()
	for _, other := range Others() {
		_, sellable := ByName(other.Name)
		found, _ := Lookup(other.Name)
		if sellable || found.Grade != Listed || len(found.Command) == 0 || slices.Contains(names, other.Name) {
			t.Errorf("%s: ByName finds it: %t; Lookup gives %+v", other.Name, sellable, found)
		}
		names = append(names, other.Name)
	}
	if len(names) <= 26 || !slices.IsSorted(Names()) || !slices.IsSorted(names[len(Names()):]) {
		t.Errorf("want more than 26 names, each list in order: %v", names)
	}
}

func TestTheDocsGiveEachAgentItsGrade(t *testing.T) {
	before, listed, _ := strings.Cut(read(t, "..", "docs", "agents.md"), "\n## Listed agents")
	for _, profile := range All() {
		if row := "| `" + profile.Name + "` | " + string(profile.Grade) + " |"; !strings.Contains(before, row) {
			t.Errorf("docs/agents.md has no row %q", row)
		}
	}
	for _, profile := range Others() {
		if !strings.Contains(listed, "`"+profile.Name+"`") {
			t.Errorf("docs/agents.md does not list %s", profile.Name)
		}
	}
}

func BenchmarkByName(b *testing.B) {
	for b.Loop() {
		ByName("pi")
	}
}
