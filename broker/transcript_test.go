package broker

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
)

func answer(model string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"model":%q}}`+"\n", model)
}

var transcriptCases = []struct {
	name, content string
	want          Transcript
}{
	{"empty", "", Transcript{}},
	{"the last record", answer("a") + answer("b"), Transcript{Model: "b"}},
	{"no final newline", answer("a") + strings.TrimSpace(answer("b")), Transcript{Model: "b"}},
	{"a torn end", answer("a") + answer("b")[:40], Transcript{Model: "a"}},
	{"CRLF and a byte-order mark", "\ufeff" + strings.ReplaceAll(answer("a"), "\n", "\r\n"), Transcript{Model: "a"}},
	{"synthetic and blank models", answer("a") + answer("<synthetic>") + answer(""), Transcript{Model: "a"}},
	{"a sidechain", answer("a") + `{"type":"assistant","isSidechain":true,"message":{"model":"claude-haiku-4"}}`, Transcript{Model: "a"}},
	{"a user record", answer("a") + `{"type":"user","message":{"model":"b"}}`, Transcript{Model: "a"}},
	{"half a surrogate pair", `{"type":"assistant","message":{"content":"\ud83d","model":"a"}}`, Transcript{Model: "a"}},
	{"an older family", answer("claude-haiku-4") + answer("claude-opus-4-6") + answer(key), Transcript{key, "opus"}},
	{"ids with no family", answer("claude-3-5-sonnet-1") + answer("claude-fable-5"), Transcript{Model: "claude-fable-5"}},
}

func TestATranscriptGivesItsNewestMainThreadModel(t *testing.T) {
	for _, test := range transcriptCases {
		t.Run(test.name, func(t *testing.T) {
			got, err := ReadTranscript(write(t, filepath.Join(t.TempDir(), "t"), test.content))
			if got != test.want || err != nil {
				t.Errorf("got %+v, %v, want %+v", got, err, test.want)
			}
		})
	}
}

func TestOnlyClaudesOwnSpellingOfAnIDHasAFamily(t *testing.T) {
	for model, want := range map[string]string{
		"claude-haiku-4-5-20251001": "haiku", "claude-sonnet-5-5": "sonnet", "claude-opus-4-6[1m]": "opus",
		"": "", "opus": "", "claude-opus": "", "claude-opusplan-1": "", "Claude-Opus-4-6": "", " claude-opus-4-6": "",
		"claude-3-5-sonnet-20241022": "", "anthropic/claude-opus-4-6": "", "us.anthropic.claude-opus-4-6-v1": "", "qwen-opus-distill": "",
	} {
		if got := familyOf(model); got != want {
			t.Errorf("the family of %q is %q, want %q", model, got, want)
		}
	}
}

func TestOnlyWholeRecordsInsideTheWindowCount(t *testing.T) {
	window := answer("a") + strings.Repeat("\n", tailBytes-len(answer("a")))
	for name, test := range map[string]struct{ content, want string }{
		"the file is the window":     {window, "a"},
		"the window cuts a line":     {"x" + window, ""},
		"one huge record at the end": {answer("a") + answer(strings.Repeat("b", tailBytes)), ""},
	} {
		if got, err := ReadTranscript(write(t, filepath.Join(t.TempDir(), "t"), test.content)); got.Model != test.want || err != nil {
			t.Errorf("%s: got %.20q, %v, want %q", name, got.Model, err, test.want)
		}
	}
}

// gigabyte is a file of that size which lets only its last 256 KiB be read.
type gigabyte struct{ io.ReaderAt }

func (g gigabyte) ReadAt(p []byte, offset int64) (int, error) {
	return g.ReaderAt.ReadAt(p, offset-(1<<30-256<<10)) // a negative offset is an error
}

func TestAGigabyteTranscriptIsReadOnlyAtItsEnd(t *testing.T) {
	end := strings.Repeat("\n", 256<<10-len(answer(key))) + answer(key)
	tail, err := readTail(gigabyte{strings.NewReader(end)}, 1<<30)
	if got := parseTranscript(tail); got.Model != key || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestANamedTranscriptMustBeAFile(t *testing.T) {
	_, err := ReadTranscript(filepath.Join(t.TempDir(), "gone"))
	wantRefusal(t, err, TranscriptUnreadable, "gone")
	_, err = ReadTranscript(t.TempDir())
	wantRefusal(t, err, TranscriptUnreadable, "not a regular file")
}

// The hashes were computed in JavaScript.
func TestFolderNamesAreClaudes(t *testing.T) {
	for dir, want := range map[string]string{
		"/home/a.b/my_app2":             "-home-a-b-my-app2",
		"/é/😀":                          "-----",
		"/" + strings.Repeat("a", 199):  "-" + strings.Repeat("a", 199),
		"/" + strings.Repeat("a", 250):  "-" + strings.Repeat("a", 199) + "-feo44x",
		"/😀" + strings.Repeat("b", 199): "---" + strings.Repeat("b", 197) + "-52mzcg",
	} {
		if got := folderName(dir); got != want {
			t.Errorf("%q: got %q, want %q", dir, got, want)
		}
	}
}

// session is a home folder that holds the transcript of session "s1", which ran in cwd.
type session struct {
	env       map[string]string
	cwd, path string
}

func newSession(t *testing.T) session {
	t.Helper()
	home := t.TempDir()
	cwd, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	return session{map[string]string{"HOME": home, "USERPROFILE": home}, cwd,
		write(t, filepath.Join(home, ".claude", "projects", folderName(cwd), "s1.jsonl"), answer(key))}
}

func (s session) find(id string) (Transcript, error) {
	return FindTranscript(func(name string) string { return s.env[name] }, s.cwd, id)
}

func (s session) wantModel(t *testing.T, id, want string) {
	t.Helper()
	if got, err := s.find(id); got.Model != want || err != nil {
		t.Errorf("got %+v, %v, want model %q", got, err, want)
	}
}

func TestATranscriptIsFoundWhereClaudeKeepsIt(t *testing.T) {
	s := newSession(t)
	s.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = "chosen"
	s.wantModel(t, "s1", key)
	s.wantModel(t, "missing", "")

	config := t.TempDir()
	s.env["CLAUDE_CONFIG_DIR"] = config
	write(t, filepath.Join(config, "projects", "chosen", "s1.jsonl"), answer("in chosen"))
	write(t, filepath.Join(config, "projects", folderName(s.cwd), "s1.jsonl"), answer("in config"))
	s.wantModel(t, "s1", "in chosen")
	s.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = "../chosen"
	s.wantModel(t, "s1", "in config")

	clear(s.env)
	_, err := s.find("s1")
	wantRefusal(t, err, TranscriptUnreadable, "CLAUDE_CONFIG_DIR")
}

func TestASessionIDCannotLeaveItsFolder(t *testing.T) {
	s := newSession(t)
	for _, id := range []string{"", "..", "../" + folderName(s.cwd) + "/s1", `a\b`, "/s1", "-s1", "_s1", "sé", "s1\n", "s1\x00", strings.Repeat("a", 129)} {
		_, err := s.find(id)
		wantRefusal(t, err, TranscriptUnreadable, "session id")
	}
}

func symlink(t *testing.T, to, path string) {
	t.Helper()
	if err := os.Symlink(to, path); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
}

func TestALinkedWorkingDirectoryFindsTheRealOnesTranscript(t *testing.T) {
	s := newSession(t)
	link := filepath.Join(t.TempDir(), "link")
	symlink(t, s.cwd, link)
	s.cwd = link
	s.wantModel(t, "s1", key)
}

func TestALinkFromTheConfigurationFolderDownIsRefused(t *testing.T) {
	for levels := range 4 {
		s := newSession(t)
		path := s.path
		for range levels {
			path = filepath.Dir(path)
		}
		expect.NoError(t, os.Rename(path, path+".real"))
		symlink(t, path+".real", path)
		_, err := s.find("s1")
		wantRefusal(t, err, TranscriptUnreadable, "is a link")
	}
}

func FuzzTranscript(f *testing.F) {
	for _, test := range transcriptCases {
		f.Add(test.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		before := parseTranscript([]byte(content))
		if before.Model == "<synthetic>" || before.Model == "" && before.Family != "" {
			t.Errorf("got %+v", before)
		}
		want := Transcript{key, before.Family}
		if got := parseTranscript([]byte(content + "\n" + answer(key))); got != want {
			t.Errorf("with a record added: got %+v, want %+v", got, want)
		}
	})
}
