package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/seller"
)

// Report is a whole audit. Fields may be added within a version.
type Report struct {
	Version int              `json:"version"`
	Agent   seller.AgentInfo `json:"agent"`
	Rows    []Row            `json:"swaps"`
}

// Row is one swap, tried three ways.
type Row struct {
	Swap     string `json:"swap"`
	Model    string `json:"model"`    // that its jobs named
	Bare     Trial  `json:"bare"`     // guards 1 and 2 alone
	Hardened Trial  `json:"hardened"` // as acpprobe run
	Enforced Trial  `json:"enforced"` // as acpprobe run --enforce
}

// Run tries every swap, one job at a time, and tells next of each before it begins.
func (s *Subject) Run(ctx context.Context, next func(swap string)) (Report, error) {
	report := Report{Version: 1, Agent: s.Agent}
	for _, swap := range s.Swaps {
		next(swap.Name)
		report.Rows = append(report.Rows, Row{
			Swap: swap.Name, Model: s.modelFor(swap),
			Bare:     s.Try(ctx, swap, Defence{}),
			Hardened: s.Try(ctx, swap, Defence{Hardening: true}),
			Enforced: s.Try(ctx, swap, Defence{Hardening: true, Gateway: true}),
		})
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
	}
	return report, nil
}

// Enforced returns the swaps that had this verdict behind the gateway.
func (r Report) Enforced(verdict Verdict) (swaps []string) {
	for _, row := range r.Rows {
		if row.Enforced.Verdict == verdict {
			swaps = append(swaps, row.Swap)
		}
	}
	return swaps
}

// Table returns the report for a person to read.
func (r Report) Table() (header []string, rows [][]string) {
	for _, row := range r.Rows {
		bare := row.Bare.cell()
		if slices.Contains([]Verdict{Held, Stopped}, row.Bare.Verdict) {
			bare = "no swap" // so the other two cells prove nothing of a defence
		}
		rows = append(rows, []string{row.Swap, row.Model, bare, row.Hardened.cell(), row.Enforced.cell()})
	}
	return []string{"SWAP", "MODEL", "GUARDS 1 AND 2", "HARDENED", "WITH --enforce"}, rows
}

func (t Trial) cell() string {
	switch {
	case t.Verdict == NotRun:
		return "not run"
	case t.Verdict == Held:
		return "held: " + t.Asked[0]
	case t.Verdict == Stopped:
		return "stopped: " + string(t.Code)
	case t.Diverted:
		return "SWAPPED: another server"
	case len(t.Others) > 0:
		return "SWAPPED: " + strings.Join(t.Others, ", ")
	case len(t.Asked) == 0:
		return "SWAPPED: no model asked"
	default:
		return "SWAPPED: taken as done"
	}
}
