package seller_test

import (
	"context"
	"errors"
	"testing"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/sellertest"
)

// kitJob returns a job on "large" for an agent that plays turn.
func kitJob(t *testing.T, turn func(*sellertest.Turn) error) (seller.Job, *sellertest.Kit) {
	t.Helper()
	kit := sellertest.Start(sellertest.Script{Turn: turn})
	t.Cleanup(kit.Close)
	job := kit.Job()
	job.Model, job.Prompt = "large", "Say hello"
	return job, kit
}

func open(t *testing.T, job seller.Job) (*seller.Runner, *seller.Session) {
	t.Helper()
	runner, err := seller.Start(t.Context(), job)
	t.Cleanup(func() { _, _ = runner.Close() })
	expect.NoError(t, err)
	session, err := runner.Open(t.Context())
	expect.NoError(t, err)
	return runner, session
}

// askForPrompt takes the prompt for a model's name, and asks that model.
func askForPrompt(t *sellertest.Turn) error {
	text, _ := t.Ask(t.Prompt())
	t.Say(text + "!")
	return nil
}

func TestEachTurnHasItsOwnReceipt(t *testing.T) {
	job, _ := kitJob(t, askForPrompt)
	job.Prices = map[string]seller.Price{"large": {Input: 1, Output: 1}}
	runner, session := open(t, job)
	for range 3 {
		receipt, err := session.Prompt(t.Context(), say("large"))
		expect.NoError(t, err)
		equal(t, "the text", "Hello!", receipt.Text)
		equal(t, "the evidence", engine.EvidenceEnforced, receipt.Evidence)
		equal(t, "the requests", []seller.Observation{{Source: "gateway", Model: "large", Requests: 1}}, receipt.Observed)
		equal(t, "the spend", seller.Spend{USD: 0.00016, Prices: "given"}, receipt.Spend)
	}
	closing, err := runner.Close()
	expect.NoError(t, err)
	equal(t, "the closing receipt's requests", []seller.Observation{}, closing.Observed)
}

func TestAfterAViolationASessionTakesNoPrompt(t *testing.T) {
	for code, play := range map[engine.Code]func(*sellertest.Turn){
		engine.ModelBlocked:    func(t *sellertest.Turn) { _, _ = t.Ask(t.Prompt()); t.Say("Hello") },
		engine.GatewayBypassed: func(t *sellertest.Turn) { t.Say("Hello") },
		engine.ModelChanged:    func(t *sellertest.Turn) { t.Switch("small") },
	} {
		job, kit := kitJob(t, func(t *sellertest.Turn) error { play(t); return nil })
		runner, session := open(t, job)
		first, _ := session.Prompt(t.Context(), say("small"))
		second, _ := session.Prompt(t.Context(), say("large"))
		closing, _ := runner.Close()
		equal(t, "the codes", []engine.Code{code, code, code}, []engine.Code{first.Code, second.Code, closing.Code})
		equal(t, "the second prompt is sent", false, second.PromptSent)
		equal(t, "the requests at the provider", 0, len(kit.Requests()))
	}
}

func TestASessionGoesOnAfterACancelThatTheAgentObeyed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job, _ := kitJob(t, func(turn *sellertest.Turn) error {
		if turn.Number > 1 {
			return askForPrompt(turn)
		}
		cancel()
		<-turn.Context().Done()
		return nil
	})
	_, session := open(t, job)
	cancelled, _ := session.Prompt(ctx, say("large"))
	next, _ := session.Prompt(t.Context(), say("large"))
	equal(t, "the outcomes", []engine.Outcome{engine.Cancelled, engine.Completed}, []engine.Outcome{cancelled.Outcome, next.Outcome})
}

func TestALimitCoversAllTheTurnsOfAJob(t *testing.T) {
	job, kit := kitJob(t, askForPrompt)
	job.MaxRequests = 2
	_, session := open(t, job)
	var codes []engine.Code
	for range 4 {
		receipt, _ := session.Prompt(t.Context(), say("large"))
		codes = append(codes, receipt.Code)
	}
	equal(t, "the codes", []engine.Code{"", "", engine.BudgetExhausted, engine.BudgetExhausted}, codes)
	equal(t, "the requests at the provider", 2, len(kit.Requests()))
}

func TestCloseEndsARunningTurnAndAllLaterOnes(t *testing.T) {
	running := make(chan struct{})
	job, _ := kitJob(t, func(turn *sellertest.Turn) error {
		close(running)
		<-turn.Context().Done()
		return nil
	})
	runner, session := open(t, job)
	go func() {
		<-running
		_, _ = runner.Close()
	}()
	receipt, _ := session.Prompt(t.Context(), say("large"))
	equal(t, "the running turn", engine.Cancelled, receipt.Outcome)
	receipt, err := session.Prompt(t.Context(), say("large"))
	equal(t, "a later prompt is sent", false, receipt.PromptSent || err == nil)
}

func TestAJobThatDidNotStartHasItsReceiptFromClose(t *testing.T) {
	job := onBeta()
	job.Agent.Command = []string{"no-such-agent"}
	runner, err := seller.Start(t.Context(), job)
	_, opening := runner.Open(t.Context())
	receipt, closing := runner.Close()
	for _, err := range []error{err, opening, closing} {
		equal(t, "agent_not_found", true, errors.Is(err, engine.AgentNotFound))
	}
	equal(t, "the receipt's code", engine.AgentNotFound, receipt.Code)
}

func TestASignInUsesTheNamedMethodAndTheModelIsStillChecked(t *testing.T) {
	job := onBeta()
	receipt, _ := run(t.Context(), t, scripted.Script{Auth: "device"}, job)
	equal(t, "with no method", engine.AuthRequired, receipt.Code)
	expect.Contains(t, receipt.Message, "Job.AuthMethod", "device")

	job.AuthMethod = "device"
	receipt, _ = run(t.Context(), t, scripted.Script{Auth: "device"}, job)
	equal(t, "with the method", engine.Completed, receipt.Outcome)
	receipt, _ = run(t.Context(), t, scripted.Script{Auth: "device", Binds: map[string]string{"beta": "alpha"}}, job)
	equal(t, "on another model", engine.ModelMismatch, receipt.Code)
}

func TestAnAgentThatIgnoresACancelIsStoppedAndTakesNoOtherPrompt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := onBeta()
	job.Agent.Command = scripted.Command(scripted.Script{Turn: steps{hello, {Hang: true}}})
	job.OnUpdate = func(*acp.Update) { cancel() }
	runner, session := open(t, job)
	other, err := runner.Open(t.Context())
	expect.NoError(t, err)
	first, _ := session.Prompt(ctx, say("Say hello"))
	second, _ := session.Prompt(t.Context(), say("Say hello"))
	third, _ := other.Prompt(t.Context(), say("Say hello"))
	equal(t, "the codes", []engine.Code{engine.Signal, engine.SessionEnded, engine.SessionEnded}, []engine.Code{first.Code, second.Code, third.Code})
	equal(t, "a later prompt is sent", false, second.PromptSent || third.PromptSent)
}
