package secret

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/exp/slog"
)

func TestOnlyCredentialsAreHidden(t *testing.T) {
	var secrets Set
	secrets.AddEnv([]string{
		"ANTHROPIC_API_KEY=sk-first-key", "LONGER_TOKEN=sk-first-key-and-more", "Authorization=Bearer in-a-header", `DB_PASSWORD=a"b\cdefgh`,
		"SHORT_KEY=yes", "SSH_KEY=/home/me/id_rsa", "MAX_TOKENS=12345678", "EDITOR=emacsclient",
	})
	for text, want := range map[string]string{
		"sk-first-key, sk-first-key":               "[redacted], [redacted]",
		"(sk-first-key-and-more)":                  "([redacted])",
		"Bearer in-a-header":                       "Bearer [redacted]",
		`a"b\cdefgh "a\"b\\cdefgh"`:                `[redacted] "[redacted]"`,
		"yes /home/me/id_rsa 12345678 emacsclient": "yes /home/me/id_rsa 12345678 emacsclient",
	} {
		if diff := cmp.Diff(want, secrets.HideString(text)); diff != "" {
			t.Error(diff)
		}
	}
}

// However a stream is cut, it comes out as the whole would, with no secret in it and little held back.
func FuzzHidePart(f *testing.F) {
	values := []string{"abababab", "abababab-longer", "bab-longest"}
	var secrets Set
	for _, value := range values {
		secrets.Add(value)
	}
	for size := range uint8(9) {
		f.Add("x abababab-longer ababababababab abababab-longest bab-longest abab", size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var got, held []byte
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			var hidden []byte
			hidden, held = secrets.HidePart(append(bytes.Clone(held), rest[:n]...))
			got, rest = append(got, hidden...), rest[n:]
			if len(held) >= len(values[1]) {
				t.Fatalf("%q is held back", held)
			}
		}
		got = append(got, secrets.Hide(held)...)
		if diff := cmp.Diff(secrets.HideString(text), string(got)); diff != "" {
			t.Error(diff)
		}
		for _, value := range values {
			if bytes.Contains(got, []byte(value)) {
				t.Errorf("%q holds %q", got, value)
			}
		}
	})
}

func TestALoggerHidesSecretsInEveryPartOfARecord(t *testing.T) {
	const key = "sk-first-key"
	var secrets Set
	secrets.Add(key)
	var log strings.Builder
	secrets.Logger(slog.New(slog.NewTextHandler(&log, nil))).With("with", key).WithGroup("g").
		Info("in "+key, "error", errors.New(key), slog.Group("inner", "k", key), "count", 3)
	if got := log.String(); strings.Contains(got, key) || strings.Count(got, mask) != 4 || !strings.Contains(got, "g.count=3") {
		t.Errorf("the log is %s", got)
	}
}
