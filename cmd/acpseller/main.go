// Command acpseller is a durable seller node: signed offers and awards go in, and signed receipts come out.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/internal/cli"
)

func main() {
	root := &cobra.Command{
		Use:   "acpseller",
		Short: "Run awarded jobs on exactly the model that the buyer signed for, and lose none",
		Example: `  acpseller serve --agent claude --sign-key seller.key
  acpseller submit offer.json --award award.json --claim claim.json --wait
  acpseller jobs`,
	}
	root.AddCommand(newServeCommand(), newSubmitCommand(), newJobsCommand(), newShowCommand(), newCancelCommand())
	os.Exit(cli.Execute(context.Background(), root, os.Args[1:]))
}
