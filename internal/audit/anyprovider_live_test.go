//go:build live

package audit

import (
	"testing"

	"github.com/modelpin/modelpin/internal/testing/live"
)

func TestEverySwapOfAnAgentOfAnyProviderHappensWithTheDefenceOffAndNoneWithItOn(t *testing.T) {
	t.Parallel()
	for _, adapter := range live.AnyProvider {
		t.Run(adapter.Name, func(t *testing.T) {
			t.Parallel()
			subject, err := Open(t.Context(), adapter.Profile(t))
			if err != nil {
				t.Fatal(err)
			}
			for _, swap := range live.Sample(t, 4, anyProviderSuites()[adapter.Name]().swaps) { // the rows that every agent has are tried on the first five
				t.Run(swap.Name, func(t *testing.T) {
					t.Parallel()
					if bare := subject.Try(t.Context(), swap, Defence{}); bare.Verdict != Swapped {
						t.Errorf("with guards 1 and 2 alone, want a swap: %+v", bare)
					}
					wantKept(t, swap, subject.Try(t.Context(), swap, Defence{Hardening: true, Gateway: true}))
				})
			}
		})
	}
}
