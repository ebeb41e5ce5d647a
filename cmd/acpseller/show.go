package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/term"
	"github.com/modelpin/modelpin/seller"
)

func newShowCommand() *cobra.Command {
	var (
		r       remote
		receipt bool
	)
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a job, its attempts and its reply",
		Long:  "ID is the offer's id, or its first six or more digits.",
		Example: `  acpseller show 5d41402abc4b
  acpseller show 5d41402abc4b --wait
  acpseller show 5d41402abc4b --receipt | acpprobe verify - --offer offer.json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: r.completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.wait {
				return r.await(cmd.Context(), args[0])
			}
			job, err := r.client().Job(cmd.Context(), args[0])
			switch {
			case err != nil:
				return r.fail(err)
			case r.json:
				err = term.JSON(os.Stdout, job)
			case !receipt:
				err = describe(job)
			case job.Receipt == nil:
				err = fmt.Errorf("the job is %s, so it has no receipt yet; --wait follows it to its end", job.State)
			default:
				err = term.JSON(os.Stdout, job.Receipt)
			}
			return cli.Failure(err)
		},
	}
	r.add(cmd)
	r.addWait(cmd)
	cmd.Flags().BoolVar(&receipt, "receipt", false, "print the receipt alone, as acpprobe verify takes it")
	cmd.MarkFlagsMutuallyExclusive("receipt", "json")
	cmd.MarkFlagsMutuallyExclusive("receipt", "wait")
	return cmd
}

func describe(job store.Job) error {
	var receipt seller.Receipt
	if job.Receipt != nil {
		if err := json.Unmarshal(job.Receipt, &receipt); err != nil {
			return err
		}
	}
	fields := slices.DeleteFunc([][]string{
		{"id", job.ID}, {"state", string(job.State)}, {"outcome", result(job.Verdict)}, {"message", receipt.Message},
		{"agent", job.Agent}, {"requested", job.Model}, {"bound", receipt.Bound.Model}, {"evidence", string(receipt.Evidence)},
		{"signer", receipt.Signature.PubKey},
		{"offered", clock(job.OfferedAt)}, {"awarded", clock(job.AwardedAt)}, {"done", clock(job.DoneAt)},
	}, func(row []string) bool { return row[1] == "" })
	err := term.Table(os.Stdout, []string{"FIELD", "VALUE"}, fields)
	if len(job.History) > 0 && err == nil {
		var rows [][]string
		for _, a := range job.History {
			rows = append(rows, []string{strconv.Itoa(a.Number), a.Node, clock(a.StartedAt), result(a.Verdict), a.Dir})
		}
		fmt.Println()
		err = term.Table(os.Stdout, []string{"ATTEMPT", "NODE", "STARTED", "OUTCOME", "FOLDER"}, rows)
	}
	if receipt.Text != "" && err == nil {
		_, err = fmt.Printf("\n%s\n", term.Clean(receipt.Text))
	}
	return err
}
