package node

import (
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
)

// plainCodes has a sentence for each code whose message may quote the provider or the agent, or tell of the seller's machine.
var plainCodes = map[engine.Code]string{
	engine.AgentExited:        "the agent ended before it had finished the job",
	engine.AgentError:         "the agent reported an error, and did not finish the job",
	engine.ProviderError:      "the model's provider did not answer the job's requests",
	engine.AuthRequired:       "the seller's agent could not use its provider",
	engine.EmptyTurn:          "the agent ended its turn with no message and no tool call",
	engine.Interrupted:        "the seller's node was interrupted before the job had finished",
	engine.Timeout:            "the job ran out of time",
	engine.BudgetExhausted:    "the job reached the most that this seller spends on it",
	engine.ModelRejected:      "the agent did not accept the model",
	engine.UpstreamUnknown:    "this seller has no provider for the model",
	engine.SandboxUnavailable: "the seller's node could not start the agent",
	engine.PriceUnknown:       "this seller has no price for the model",
	diskFilled:                "the task filled the seller's disk",
	hookFailed:                "the seller could not prepare or deliver the work",
}

var plainReasons = map[engine.Reason]string{
	engine.ReasonRequestRejected: "the model's provider rejected the job's request, as it does one that is too long",
	engine.ReasonRequestTooLarge: "the agent's request was too large",
	engine.ReasonStalled:         "the model's provider stalled",
}

// forBuyer returns one plain sentence in place of a receipt's message. The seller finds the message in the job's history.
func forBuyer(r seller.Receipt) string {
	plain, known := plainCodes[r.Code]
	switch reason := reasonOf(r); {
	case r.Outcome == engine.Incomplete && r.Code != engine.BudgetExhausted: // the code is the agent's word, and may spell any of ours
	case plainReasons[reason] != "":
		return plainReasons[reason]
	case reason == engine.ReasonRequestUnreadable: // these are the gateway's own words
		first, _, _ := strings.Cut(r.Message, ". After that")
		return first
	case known:
		return plain
	case r.Outcome == engine.Failed:
		return "the seller's agent could not run the job"
	}
	cause, remedy, _ := strings.Cut(r.Message, "; ")
	if strings.HasPrefix(remedy, "it offers ") || strings.HasPrefix(remedy, "it sells ") { // the buyer can choose one of these
		return r.Message
	}
	return cause
}

// settingNames rewrites a message of the library for a seller: where it names a field of seller.Job, it then names the setting.
var settingNames = strings.NewReplacer(
	"Job.OtherWireModels", "wire.MODEL.allow", "Job.WireModel", "wire.MODEL.id", "Job.ServedAs", "wire.MODEL.served_as",
	"Job.AllowedModels", "models", "Job.Model", "default_model", "Job.AuthMethod", "auth_method", "Job.Upstream", "upstream",
	"Job.Enforce", "enforce", "Job.Permissions", "permissions", "Job.StartTimeout", "start_timeout", "Job.Env", "env",
	"Job.Sandbox", "sandbox", "Job.MountsRW", "mounts_rw", "Job.Mounts", "mounts", "Job.AllowHosts", "allow_hosts", "Job.Dir", "work_dir",
	", or set Job.MaxRequests in place of a budget", "", "Job.BudgetUSD", "budget_usd", "with Job.Prices", "in the agent's prices, as", "Job.Prices", "prices",
)
