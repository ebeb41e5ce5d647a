package seller

import (
	"context"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
)

// Run runs a job of one prompt to its end, and leaves no process of its agent behind. It always returns a receipt.
// The error is nil only if the job completed; otherwise it is an *engine.Error with the receipt's code.
// Any number of jobs may run at once. For several turns, use [Start].
func Run(ctx context.Context, job Job) (receipt Receipt, err error) {
	r := newRunner(ctx, job)
	defer func() {
		_, _ = r.Close() // its receipt adds nothing: the job was shut down before this one was made
		r.logger.Info("job ended", "outcome", receipt.Outcome, "code", string(receipt.Code), "model", receipt.Requested.Model, "evidence", receipt.Evidence)
	}()
	prompt := []acp.Content{acp.Text(job.Prompt)}
	if r.failure = checkPrompt(prompt); r.failure != nil || r.start() != nil {
		return r.Close()
	}
	session, err := r.Open(ctx)
	if err != nil {
		return r.Close()
	}
	turn := session.prompt(r.ctx, append(prompt, job.Attachments...))

	// Text, reports and model requests can all come after the result, so the turn is judged when nothing is left.
	r.shutDown()
	return session.conclude(turn)
}

// Probe does all that Run does before the prompt, and then ends the job. The receipt and the error are Run's if
// it would have stopped there; otherwise the outcome is completed. The menu has the models as the agent offered
// them, and the efforts of the model that was bound. It is empty if no session was opened.
func Probe(ctx context.Context, job Job) (Receipt, driver.Menu, error) {
	r, err := Start(ctx, job)
	if err == nil {
		_, _ = r.Open(ctx) // Close reports a failure
	}
	receipt, err := r.Close()
	if r.latest == nil {
		return receipt, driver.Menu{}, err
	}
	return receipt, r.latest.menu, err
}
