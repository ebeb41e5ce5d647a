package job

import (
	"context"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
)

// Probe opens a session and, if want names anything, binds it. It never prompts. The menu has the
// models as they were offered, and the efforts of the model that was bound.
func Probe(ctx context.Context, spec Spec, want engine.Selection, options driver.SessionOptions) (account Account, menu driver.Menu) {
	account.Requested = want
	account.Launch, account.Err = Prepare(ctx, spec)
	defer account.Launch.Close()
	if account.Err != nil {
		return account, menu
	}
	agent, err := account.Launch.Start(ctx)
	if err != nil {
		account.Err = err
		return account, menu
	}
	defer func() { _ = agent.Close(ctx) }() // with no turn, its last frames can tell of no other model
	account.Agent = agent.Info()
	session, err := agent.NewSession(ctx, options)
	if err != nil {
		account.Err = account.Launch.Blame(err)
		return account, menu
	}
	account.Opened(session)
	menu, _ = session.Menu()
	if want == (engine.Selection{}) {
		return account, menu
	}
	bound, err := session.Bind(ctx, want)
	if account.Err = account.Launch.Blame(err); err == nil {
		after, _ := session.Menu()
		account.Bound, menu.Effort = bound.Selection(), after.Effort
	}
	return account, menu
}
