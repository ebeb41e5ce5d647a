//go:build record

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestRecord is the recorder; scripts/record-fixtures runs it. A job that does not reach its
// fixture's verdict leaves the old recording in place.
func TestRecord(t *testing.T) {
	for _, f := range allFixtures {
		t.Run(f.name, func(t *testing.T) {
			fresh := filepath.Join(t.TempDir(), "recording")
			var got result
			if f.resumed {
				u, session, catalog := newBrokerUser(t)
				f.flags = ""
				got = u.run(t, f.invocation("--record", fresh, "--resume", session, "--catalog", catalog))
			} else {
				got = newUser(t, f.adapter, f.reply).run(t, f.invocation("--record", fresh))
			}
			if diff := cmp.Diff(f.want, verdictOf(got, got.receipt(t))); diff != "" {
				t.Fatalf("(-want +got):\n%s%s%s", diff, got.stdout, got.stderr)
			}
			path := filepath.Join("..", "..", "fixtures", f.name+".jsonl")
			data, err := os.ReadFile(fresh)
			if err == nil {
				err = os.MkdirAll(filepath.Dir(path), 0o755)
			}
			if err == nil {
				err = os.WriteFile(path, data, 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
