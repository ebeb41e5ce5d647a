package guard

import (
	"errors"
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/seller"
)

// JSON-RPC's codes, and ours, to which ACP gives no meaning.
const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeVerdict        = -32050
)

// refuse answers c with the verdict err. The lock is held.
func (g *guard) refuse(c *call, err error) {
	if c.id == nil {
		g.launch.Logger.Warn("a notification of the client's was not passed on", "error", err)
		return
	}
	g.answer(c, failure(c.id, codeVerdict, g.receiptOf(err)))
}

// complain tells the client of a frame that was never taken for a call. The lock is held.
func (g *guard) complain(id []byte, code int, err error) {
	g.toClient.out.Send(failure(id, code, g.receiptOf(err)))
}

// conclude writes the receipt of a turn or of a refused session, and returns the client's answer:
// the agent's own, if there is one and it says all that the verdict does. It may block.
func (g *guard) conclude(id []byte, account job.Account, agents []byte) []byte {
	account.Ended = time.Now()
	receipt := seller.ReceiptOf(account)
	stands := agents != nil && (account.Err == nil || receipt.Outcome == engine.Incomplete ||
		errors.Is(account.Err, engine.EmptyTurn) && !unconfirmed(account) || errors.Is(account.Err, engine.AgentError) || errors.Is(account.Err, engine.AuthRequired))
	if err := g.keep(receipt); err != nil {
		err = engine.Errorf(engine.OutputFailed, "a receipt cannot be written, so no more turns are run: %w", err)
		if g.halt(err); stands {
			stands, receipt = false, g.receiptOf(err)
		}
	}
	if stands {
		return agents
	}
	return failure(id, codeVerdict, receipt)
}

// unconfirmed reports whether a turn lacks the evidence that it would need to complete. To the client an
// empty turn is a success, and it may well hold an image, a plan or text that came late.
func unconfirmed(account job.Account) bool {
	evidence := account.Turn.Evidence
	return account.Gateway != nil && evidence != engine.EvidenceEnforced || account.Turn.SelfListed && evidence == engine.EvidenceBound
}

func (g *guard) keep(receipt seller.Receipt) error {
	if g.OnReceipt == nil {
		return nil
	}
	g.receipts.Lock()
	defer g.receipts.Unlock()
	return g.OnReceipt(receipt)
}

// receiptOf gives err a code and an outcome, and masks the secrets in its message.
func (g *guard) receiptOf(err error) seller.Receipt {
	return seller.ReceiptOf(job.Account{Launch: g.launch, Err: err})
}

func (g *guard) hidden(err error) error {
	receipt := g.receiptOf(err)
	return &engine.Error{Code: receipt.Code, Message: receipt.Message}
}

func failure(id []byte, code int, receipt seller.Receipt) []byte {
	if receipt.Code == engine.AuthRequired {
		code = acp.CodeAuthRequired // which makes a client offer its sign-in
	}
	return frame.Failure(id, code, "modelpin: "+receipt.Message, frame.Marshal(struct {
		Code    engine.Code    `json:"code"`
		Outcome engine.Outcome `json:"outcome"`
	}{receipt.Code, receipt.Outcome}))
}
