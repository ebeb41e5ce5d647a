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
		equal(t, "the file's name", name, file.Name)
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

func BenchmarkByName(b *testing.B) {
	for b.Loop() {
		ByName("pi")
	}
}

func TestTheManualNamesEveryAgentUnderItsGrade(t *testing.T) {
	hardened, listed, _ := strings.Cut(read(t, "../docs", "agents.md"), "## Listed agents")
	for _, profile := range All() {
		equal(t, profile.Name+"'s grade", Hardened, profile.Grade)
		expect.Contains(t, hardened, "| `"+profile.Name+"` |")
	}
	for _, profile := range Others() {
		expect.Contains(t, listed, "| `"+profile.Name+"` | `"+strings.Join(profile.Command, " ")+"` |")
	}
}
