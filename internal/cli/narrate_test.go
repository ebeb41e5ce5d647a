package cli

import (
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/seller"
)

func TestAToolsLineSaysWhatWasDoneAndToWhichFile(t *testing.T) {
	for _, c := range []struct{ title, kind, path, want string }{
		{"Edit calc.py", "edit", "/job/calc.py", "Edit calc.py"},
		{"Editing files", "edit", "/job/calc.py", "Editing files /job/calc.py"},
		{"calc.py", "read", "/job/calc.py", "read calc.py"},
		{"", "delete", "/job/calc.py", "delete /job/calc.py"},
		{"make test", "execute", "/job", "make test"},
	} {
		event := seller.Event{Text: c.title, Tool: &seller.Tool{Kind: c.kind, Paths: []string{c.path}}}
		expect.Equal(t, c.title, c.want, toolTitle(event))
	}
}
