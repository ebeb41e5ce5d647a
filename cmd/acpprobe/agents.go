package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/internal/term"
)

// profileRow is an element of what agents --json prints.
type profileRow struct {
	Name      string   `json:"name"`
	Command   []string `json:"command"`
	Installed bool     `json:"installed"`
	Path      string   `json:"path,omitempty"`
	Install   string   `json:"install"`
	// Evidence is the best with the gateway, and Unenforced the best without it.
	Evidence   engine.Evidence `json:"evidence"`
	Unenforced engine.Evidence `json:"evidence_without_enforce"`
}

func newAgentsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "agents",
		Short:   "List the profiles, whether each is installed, and the best evidence that each can reach",
		Example: "  acpprobe agents\n  acpprobe agents --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var profiles []profileRow
			for _, p := range agents.All() {
				path, err := proc.LookPath(p.Command[0], os.Environ())
				profiles = append(profiles, profileRow{p.Name, p.Command, err == nil, path, p.Install, engine.EvidenceEnforced, p.Evidence})
			}
			if asJSON {
				return cli.Failure(term.JSON(os.Stdout, profiles))
			}
			var rows [][]string
			for _, p := range profiles {
				installed, unenforced := "no: "+p.Install, string(p.Unenforced)
				if p.Installed {
					installed = "yes: " + p.Path
				}
				if p.Unenforced == engine.EvidenceNone {
					unenforced = "(refused)"
				}
				rows = append(rows, []string{p.Name, unenforced, string(p.Evidence), installed})
			}
			return cli.Failure(term.Table(os.Stdout, []string{"PROFILE", "EVIDENCE", "WITH --enforce", "INSTALLED"}, rows))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON array")
	return cmd
}
