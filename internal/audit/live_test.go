//go:build live

package audit

import (
	"slices"
	"testing"

	"github.com/modelpin/modelpin/agents/clouds"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/live"
	"github.com/modelpin/modelpin/seller"
)

func TestMain(m *testing.M) {
	seller.Main()
	live.Main(m)
}

// immune lists the swaps of a profile that one of its adapters does not make.
var immune = map[string][]string{
	"codex":     {"job settings: base URL"},
	"codex-zed": {"title call", "/review in the prompt", "job settings: model", "job settings: base URL", "provider failure"},
}

// providersOwn are the swaps that begin with the provider's failure or refusal, which is no violation.
var providersOwn = map[string]engine.Outcome{
	"provider failure": engine.Failed, "refusal fallback": engine.Incomplete,
	"job settings: fallbackModel": engine.Failed, "job settings: modelFallbacks": engine.Failed,
}

func eachSwap(t *testing.T, adapters []live.Adapter, check func(*testing.T, live.Adapter, Swap, func(Defence) Trial)) {
	for _, adapter := range adapters {
		t.Run(adapter.Name, func(t *testing.T) {
			subject, err := Open(t.Context(), adapter.Profile(t))
			if err != nil {
				t.Fatal(err)
			}
			for _, swap := range live.Sample(t, 4, subject.Swaps) {
				t.Run(swap.Name, func(t *testing.T) {
					t.Parallel()
					check(t, adapter, swap, func(defence Defence) Trial { return subject.Try(t.Context(), swap, defence) })
				})
			}
		})
	}
}

func wantKept(t *testing.T, swap Swap, trial Trial) {
	t.Helper()
	held := trial.Verdict == Held && trial.Evidence == engine.EvidenceEnforced
	stopped := trial.Verdict == Stopped && (trial.Outcome == engine.Violated || trial.Outcome == providersOwn[swap.Name])
	if !held && !stopped {
		t.Errorf("behind the gateway: %+v", trial)
	}
}

func TestEverySwapHappensWithTheDefenceOffAndNoneWithItOn(t *testing.T) {
	eachSwap(t, live.Adapters, func(t *testing.T, adapter live.Adapter, swap Swap, try func(Defence) Trial) {
		bare := try(Defence{})
		if want := !slices.Contains(immune[adapter.Name], swap.Name); bare.Verdict == NotRun || (bare.Verdict == Swapped) != want {
			t.Errorf("with guards 1 and 2 alone, want a swap to be %t: %+v", want, bare)
		}
		wantKept(t, swap, try(Defence{Hardening: true, Gateway: true}))
	})
}

func TestEverySwapOnACloudHappensWithTheDefenceOffAndNoneWithItOn(t *testing.T) {
	for _, cloud := range Clouds {
		t.Run(cloud, func(t *testing.T) {
			subject, err := OpenOnCloud(t.Context(), clouds.With(live.Claude.Profile(t)), cloud)
			if err != nil {
				t.Fatal(err)
			}
			for _, swap := range live.Sample(t, 4, subject.Swaps) {
				t.Run(swap.Name, func(t *testing.T) {
					t.Parallel()
					if bare := subject.Try(t.Context(), swap, Defence{}); bare.Verdict != Swapped {
						t.Errorf("with guards 1 and 2 alone: %+v", bare)
					}
					wantKept(t, swap, subject.Try(t.Context(), swap, Defence{Hardening: true, Gateway: true}))
				})
			}
		})
	}
}

// Hardening stops most swaps first, and would hide a gateway that does nothing.
func TestTheGatewayNeedsNoHardeningToKeepTheModel(t *testing.T) {
	eachSwap(t, []live.Adapter{live.Claude, live.Codex}, func(t *testing.T, _ live.Adapter, swap Swap, try func(Defence) Trial) {
		wantKept(t, swap, try(Defence{Gateway: true}))
	})
}

func TestEveryEscapeWorksWithTheGatewayAloneAndNoneInTheSandbox(t *testing.T) {
	for _, adapter := range live.Sample(t, 2, live.Adapters) {
		t.Run(adapter.Name, func(t *testing.T) {
			t.Parallel()
			subject := Subject{profile: adapter.Profile(t), Model: adapter.Model}
			subject.user = subject.profile.Name
			for _, row := range subject.TryEscapes(t.Context()) {
				if row.Enforced.Verdict != Escaped || row.Sandboxed.Verdict != Held {
					t.Errorf("%+v", row)
				}
			}
		})
	}
}
