package node

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/offer"
)

const maxAttempts = 3

var (
	errCancelled = engine.Errorf(engine.Signal, "the seller cancelled the job")
	errLost      = engine.Errorf(engine.Interrupted, "the node that ran the job died, or lost its database")
)

// transient reports whether another attempt could end otherwise.
func transient(receipt seller.Receipt) bool {
	return receipt.Outcome == engine.Failed &&
		slices.Contains([]engine.Code{engine.Interrupted, engine.AgentExited, engine.AgentError, engine.ProviderError}, receipt.Code)
}

// conclude decides whether receipt is the job's last, and if so signs it and writes the buyer's reply.
func (n *Node) conclude(record store.Record, receipt seller.Receipt) (ending store.Ending, err error) {
	if transient(receipt) && record.Cancelled {
		receipt.Outcome, receipt.Code, receipt.Message = errCancelled.Outcome(), errCancelled.Code, errCancelled.Message
	}
	ending.Verdict = store.Verdict{Outcome: receipt.Outcome, Code: receipt.Code}
	if transient(receipt) && record.Attempts < maxAttempts {
		if _, err := offer.Verify(record.Offer, n.now(), ""); !errors.Is(err, engine.OfferExpired) {
			return ending, nil
		}
	}
	o, award, _ := n.reread(record) // what does not verify is left out, and the attempt has said so
	receipt.OfferID, receipt.Requested.Model = record.ID, o.Model
	if ending.Receipt, err = n.seal(receipt); err != nil || o.ID == "" {
		return ending, err
	}
	if ending.Reply, err = n.reply(o, award, receipt); err != nil { // trying again would hold the slot for ever
		n.logger.Error("the job ends with a receipt but no reply", "job", short(record.ID), "error", err)
	}
	return ending, nil
}

// concludeWith ends a job of which no worker has an account.
func (n *Node) concludeWith(cause error) store.Decide {
	return func(record store.Record) (store.Ending, error) {
		receipt := seller.NewReceipt(engine.Selection{}, cause)
		receipt.PromptSent = record.Prompted
		return n.conclude(record, receipt)
	}
}

func (n *Node) seal(receipt seller.Receipt) (jsontext.Value, error) {
	if n.key != nil {
		if err := n.key.SignReceipt(&receipt); err != nil {
			return nil, err
		}
	}
	return marshal(receipt)
}

// reply returns the event for the host to complete, sign and publish.
func (n *Node) reply(o offer.Offer, award offer.Award, receipt seller.Receipt) (jsontext.Value, error) {
	event, err := o.Reply(receipt, award, n.config.Agents[0].Name)
	if err != nil {
		return nil, err
	}
	return marshal(struct {
		Kind    uint16     `json:"kind"`
		Tags    [][]string `json:"tags"`
		Content string     `json:"content"`
	}{event.Kind, event.Tags, event.Content})
}

// marshal writes U+FFFD for an agent's broken text, as the signer does.
func marshal[T any](value T) (jsontext.Value, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}
