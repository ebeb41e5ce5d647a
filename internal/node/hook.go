package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/interrupt"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/internal/secret"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/offer"
)

// hookFailed is the code of a job whose before or after command failed.
const hookFailed engine.Code = "hook_failed"

// cleanUpTime is what the after command gets of a job that is already cancelled or out of time.
const cleanUpTime = 5 * time.Second

// facts is what a hook is told. The task is only in the offer's file.
type facts struct {
	offer      offer.Offer
	record     store.Record
	agent, dir string
	receipt    *seller.Receipt // nil before the run
}

// hook runs the operator's command in the job's folder. Its error is for the buyer, so the cause goes to the log.
func (n *Node) hook(ctx context.Context, name string, command []string, f facts) error {
	if len(command) == 0 {
		return nil
	}
	if ctx.Err() != nil && f.receipt != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
	}
	err := n.runHook(ctx, command, f)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return interrupt.Verdict(ctx)
	}
	var secrets secret.Set
	secrets.AddEnv(os.Environ())
	n.logger.Error("the "+name+" command failed", "job", short(f.offer.ID), "error", secrets.HideString(err.Error()))
	return engine.Errorf(hookFailed, "the seller's %s command failed; the node's log says why", name)
}

func (n *Node) runHook(ctx context.Context, command []string, f facts) error {
	files, remove, err := n.home.tempDir()
	if err != nil {
		return err
	}
	defer remove()
	env, err := hookEnv(f, files)
	if err != nil {
		return err
	}
	process, err := proc.Start(command, f.dir, env)
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, process.Stop)()
	_, _ = io.Copy(io.Discard, process) // only its status and its stderr count
	if !process.Succeeded() {
		return errors.New(command[0] + process.LastWords(true))
	}
	return nil
}

func hookEnv(f facts, files string) ([]string, error) {
	const prefix = "ACPSELLER_"
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, prefix) })
	o, offerFile := f.offer, filepath.Join(files, "offer.json")
	told := []string{
		"OFFER_ID=" + o.ID, "OFFER_FILE=" + offerFile, "BUYER=" + o.Buyer, "AGENT=" + f.agent, "MODEL=" + o.Model,
		"REPO=" + o.Repo, "BRANCH=" + o.Branch, "DIR=" + f.dir,
		fmt.Sprint("AMOUNT=", o.Amount), fmt.Sprint("DEADLINE=", o.Deadline), fmt.Sprint("ATTEMPT=", f.record.Attempts),
	}
	err := os.WriteFile(offerFile, f.record.Offer, 0o600)
	if f.receipt != nil && err == nil {
		receiptFile := filepath.Join(files, "receipt.json")
		told = append(told, "OUTCOME="+string(f.receipt.Outcome), "CODE="+string(f.receipt.Code), "RECEIPT_FILE="+receiptFile)
		var data []byte
		if data, err = marshal(f.receipt); err == nil {
			err = os.WriteFile(receiptFile, data, 0o600)
		}
	}
	for _, fact := range told {
		env = append(env, prefix+fact)
	}
	return env, err
}
