package seller

import (
	"context"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/job"
)

// Probe starts the job's agent and binds its model as Run would, but sends no prompt.
func Probe(ctx context.Context, j Job) (Receipt, driver.Menu, error) {
	account, menu := job.Probe(ctx, j.spec(nil), engine.Selection{Model: j.Model, Effort: j.Effort, Mode: j.Mode},
		driver.SessionOptions{Dir: j.Dir, MCPServers: j.MCPServers, ConfigID: j.ConfigID, Enforced: j.Enforce})
	receipt := ReceiptOf(account)
	if account.Err != nil {
		return receipt, menu, &engine.Error{Code: receipt.Code, Message: receipt.Message}
	}
	return receipt, menu, nil
}
