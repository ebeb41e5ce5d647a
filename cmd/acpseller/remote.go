package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/node"
	"github.com/modelpin/modelpin/internal/node/client"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/term"
	"github.com/modelpin/modelpin/seller"
)

const nodeVariable = "ACPSELLER_NODE"

// token drops the line end that comes with a token that was read from a file.
func token() string { return strings.TrimSpace(os.Getenv(node.TokenVariable)) }

// remote is the flags of a command that talks to a node.
type remote struct {
	node       string
	json, wait bool
}

func (r *remote) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.node, "node", "", "the node's `URL` (default $"+nodeVariable+", else http://"+node.Defaults().Listen+")")
	cmd.Flags().BoolVar(&r.json, "json", false, "print the node's answer as JSON")
}

func (r *remote) addWait(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.wait, "wait", false, "follow the job to its end, and exit as acpprobe run would")
}

func (r *remote) client() client.Client {
	url := cmp.Or(r.node, os.Getenv(nodeVariable), node.Defaults().Listen)
	if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	return client.Client{URL: url, Token: token()}
}

// fail ends a command whose request failed. A refused offer or award has the exit code of a refusal.
func (r *remote) fail(err error) error {
	if verdict, ok := errors.AsType[*engine.Error](err); ok { // of a file that was never sent
		err = &node.Problem{Status: http.StatusUnprocessableEntity, Code: verdict.Code, Message: verdict.Message}
	}
	exit := &cli.ExitError{Code: cli.ExitFailed, Err: err}
	if problem, ok := errors.AsType[*node.Problem](err); ok {
		if problem.Status == http.StatusUnprocessableEntity || problem.Status == http.StatusRequestEntityTooLarge {
			exit.Code = cli.ExitRefused
		}
		if r.json {
			exit.Err = term.JSON(os.Stdout, problem)
		}
	}
	return exit
}

// follow waits for a job's end, and narrates it unless quiet.
func (r *remote) follow(ctx context.Context, id string, quiet bool) (job store.Job, receipt seller.Receipt, err error) {
	onEvent := func(store.Event) {}
	if !quiet {
		screen := term.NewScreen(os.Stdout, os.Stderr)
		screen.Program = "acpseller"
		screen.Await("waiting for a slot")
		onEvent = func(event store.Event) { narrate(screen, event) }
		defer func() {
			if screen.Stop(); err == nil {
				screen.End(cli.Verdict(receipt))
			}
		}()
	}
	if job, err = r.client().Follow(ctx, id, onEvent); err == nil {
		err = json.Unmarshal(job.Receipt, &receipt)
	}
	return job, receipt, err
}

func narrate(screen *term.Screen, event store.Event) {
	switch event.Type {
	case string(seller.EventText):
		_, _ = screen.Write([]byte(event.Text)) // the receipt has it too
	case "retry":
		screen.Note("the attempt failed (" + event.Text + "), and the job is queued again")
	case "truncated":
		screen.Note("no more progress is kept; the receipt has the reply")
	default:
		cli.Narrate(screen, seller.Event{Type: seller.EventType(event.Type), Text: event.Text})
	}
}

// await follows a job, and ends the command with its verdict.
func (r *remote) await(ctx context.Context, id string) error {
	job, receipt, err := r.follow(ctx, id, r.json)
	if err != nil {
		return r.fail(err)
	}
	if r.json {
		err = term.JSON(os.Stdout, job)
	}
	return cli.ExitFor(receipt, err)
}
