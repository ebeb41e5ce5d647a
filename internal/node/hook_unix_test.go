//go:build unix

package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/node"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/nodetest"
	"github.com/modelpin/modelpin/seller/offer"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func read(t *testing.T, job done, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(job.History[0].Dir, name))
	expect.NoError(t, err)
	return string(text)
}

func TestHooksGetTheJobsFactsAsVariables(t *testing.T) {
	t.Setenv(node.TokenVariable, token)
	s := newShop(t, nodetest.SQLite(t))
	s.config.Before = shell(`env >before; cp "$ACPSELLER_OFFER_FILE" offer`)
	s.config.After = shell(`env >after; cp "$ACPSELLER_RECEIPT_FILE" receipt`)
	const repo = "$(touch marked); `touch marked`"
	d := nodetest.NewDeal(nodetest.Terms{Task: "the task", Agent: "scripted", Model: "beta", Tags: [][]string{{"delivery", "git"}, {"repo", repo}, {"branch", "main"}}})
	job := s.open().await(s.sell(d))

	before := read(t, job, "before")
	for _, fact := range []string{
		"OFFER_ID=" + d.ID, "BUYER=" + nodetest.Buyer.PubKey(), "AGENT=scripted", "MODEL=beta", "AMOUNT=21", "DEADLINE=68719476736",
		"REPO=" + repo, "BRANCH=main", "ATTEMPT=1", "DIR=" + job.History[0].Dir,
	} {
		expect.Contains(t, before, "ACPSELLER_"+fact+"\n")
	}
	if strings.Contains(before, token) || strings.Contains(before, "the task") {
		t.Error("the token or the task is in a hook's environment")
	}
	equal(t, "the offer's file", string(d.Offer), read(t, job, "offer"))
	expect.Contains(t, read(t, job, "after"), "ACPSELLER_OUTCOME=completed\n")
	expect.Contains(t, read(t, job, "receipt"), `"text":"hello"`)
	left, err := os.ReadDir(job.History[0].Dir)
	expect.NoError(t, err)
	equal(t, "files in the job's folder", 4, len(left))
}

func TestAFailedHookFailsTheJobAndTellsOnlyTheOperatorWhy(t *testing.T) {
	t.Parallel()
	failing := shell("echo no such remote >&2; exit 7")
	for name, test := range map[string]struct {
		before, after []string
		task          step
		want          string
		prompts       int
	}{
		"before":            {failing, nil, hello, "hook_failed", 0},
		"after":             {nil, failing, hello, "hook_failed", 1},
		"after a violation": {nil, failing, step{Switch: "model=alpha"}, "violated/model_changed", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, nodetest.SQLite(t))
			s.config.Before, s.config.After = test.before, test.after
			job := s.open().await(s.sell(deal(test.task)))
			equal(t, "attempts", []string{test.want}, job.story())
			equal(t, "the reply's kind", offer.KindFeedback, job.reply.Kind)
			equal(t, "prompts", test.prompts, s.prompts())
			expect.Contains(t, s.log.String(), "(exit status 7); its stderr ends: no such remote")
			if strings.Contains(string(job.Receipt), "remote") {
				t.Errorf("the buyer is told the hook's output: %s", job.Receipt)
			}
		})
	}
}

func TestACancelEndsAHookAndTheAfterHookStillRuns(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.SQLite(t))
	s.config.Before = shell(`[ -z "$ACPSELLER_MODEL" ] && touch ../waiting && cat; true`) // which waits for its stdin to close
	s.config.After = shell(`printf %s "$ACPSELLER_OUTCOME" >outcome`)
	inHook, inTurn := s.open().sell(nodetest.NewDeal(nodetest.Terms{Task: "Count."})), s.sell(deal(step{AwaitCancel: true}))
	s.awaitPrompts(1)
	nodetest.Until(t, "the hook runs", func() bool {
		_, err := os.Stat(filepath.Join(s.config.WorkDir, "waiting"))
		return err == nil
	})
	for _, d := range []nodetest.Deal{inHook, inTurn} {
		_, err := s.Cancel(t.Context(), d.ID)
		expect.NoError(t, err)
		equal(t, "attempts", []string{"cancelled/signal"}, s.await(d).story())
	}
	equal(t, "what the after hook was told", "cancelled", read(t, s.await(inTurn), "outcome"))
	equal(t, "prompts", 1, s.prompts())
}

func TestALauncherGoesBeforeTheCommandAndEndsTheWarning(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.SQLite(t))
	bare := s.twin().open()
	bare.awaitLog("this agent has no launcher")
	bare.close()
	s.config.Agents[0].Launcher = []string{"env", "LAUNCHED={dir}/home"}
	job := s.open().await(s.sell(deal(step{SayEnv: "LAUNCHED"})))
	equal(t, "what the agent saw", "LAUNCHED="+job.History[0].Dir+"/home", job.receipt.Text)
	if strings.Contains(s.log.String(), "no launcher") {
		t.Error("it warns of an agent that has a launcher")
	}
}
