package offer

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
)

func TestTheJobHashOfVersionTwoCoversOnlyTheOffersID(t *testing.T) {
	o := must(Parse(offerWith(publicV2...)))
	o.ID = "77dd368186e578f013e5b44707d11045c7afa1cd300d00330dd97eace6748258"
	expect.Equal(t, "the tag", []string{"job-hash|8ed928dfa0e382fc02776472ed7290c509aee85c9806d070ded02f310f406e71"},
		named(must(o.Reply(completed(o), awarded, "")), "job-hash"))
}

func TestAReplyFitsARelaysFrame(t *testing.T) {
	o := must(Parse(offerWith()))
	for _, unit := range []string{"a", "<", "\x00", "\"\n", "日本語"} {
		receipt := completed(o)
		receipt.Text, receipt.TextSHA256 = strings.Repeat(unit, 600<<10), "hash-of-the-whole"
		result := must(o.Reply(receipt, awarded, ""))
		expect.Equal(t, "the tag", []string{"content_truncated|hash-of-the-whole"}, named(result, "content_truncated"))
		if !strings.HasPrefix(receipt.Text, result.Content) {
			t.Errorf("the content is not the start of a reply of %q", unit)
		}
		receipt.Outcome, receipt.Message = engine.Failed, receipt.Text
		for _, event := range []Event{result, must(o.Reply(receipt, awarded, ""))} {
			event.Tags = append(event.Tags, []string{"host", strings.Repeat("h", 30<<10)})
			if size := len(must(json.Marshal([]any{"EVENT", must(us.Sign(event))}))); size > 512<<10 || size < 500<<10 {
				t.Errorf("the frame of a reply of %q has %d bytes", unit, size)
			}
		}
	}
}

func TestAContributionIsReadWholeOrRefused(t *testing.T) {
	commit := strings.Repeat("c", 40)
	tags := []string{"job-class|contribution", "target-repo|" + jobID + "|https://git.example/r", "base|main|" + commit, "accepts|fork"}
	o := must(Parse(offerWith(tags...)))
	expect.Equal(t, "the contribution", &Contribution{jobID, "https://git.example/r", "main", commit, []string{"fork"}}, o.Contribution)
	expect.Equal(t, "what the result repeats", tags, named(must(o.Reply(completed(o), awarded, "")), "job-class", "target-repo", "base", "accepts"))

	for cause, edits := range map[string][]string{
		"without":         {"-base"},
		"its target-repo": {"-target-repo", "target-repo|someone|https://git.example/r"},
		"its base":        {"-base", "base|--force|" + commit},
		"40 lower-case":   {"-base", "base|main|HEAD"},
		`a "fork"`:        {"-accepts", "accepts|patch"},
		"repeats":         {"job-class|other"},
	} {
		_, err := Parse(offerWith(append(tags[:4:4], edits...)...))
		wantError(t, err, cause)
	}
}
