package job

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/scripted"
)

func TestMain(m *testing.M) {
	scripted.Main()
	m.Run()
}

func TestTheKeyIsInNoVariableOrArgumentOfAnEnforcedAgent(t *testing.T) {
	const key = "sk-made-up-for-this-test"
	profile := agents.Codex()
	profile.Command = []string{"codex-acp", "-c", "note=" + key}
	launch, err := Prepare(t.Context(), Spec{Agent: profile, Model: "big", Dir: t.TempDir(), Enforce: true, Env: []string{
		"CODEX_HOME=" + t.TempDir(), "SPARE=" + key,
		`CODEX_CONFIG={"undo": true, "model_provider": "lab", "model_providers": {"lab": {"base_url": "http://lab.test", "experimental_bearer_token": "` + key + `"}}}`,
	}})
	t.Cleanup(launch.Close)
	given := fmt.Sprint(launch.Command.Args, launch.Command.Env)
	if err != nil || launch.Credentials != "withheld" || strings.Contains(given, key) || !strings.Contains(given, `"undo":true`) {
		t.Errorf("the key must go, and the rest of CODEX_CONFIG stay: %v, %s, %q", err, launch.Credentials, launch.Command.Args)
	}
}

func TestAProbeBlamesTheBlockedRequestOnWhichTheAgentGaveUp(t *testing.T) {
	agent := agents.Generic(scripted.Command(scripted.Script{Before: map[string][]scripted.Step{"session/new": {
		{Fetch: "alpha"}, {Fail: `{"code": -32603, "message": "no warm-up"}`},
	}}})...)
	spec := Spec{Agent: agent, Model: "beta", Dir: t.TempDir(), Enforce: true, Upstream: "http://lab.test"}
	account, _ := Probe(t.Context(), spec, engine.Selection{Model: spec.Model}, driver.SessionOptions{Dir: spec.Dir})
	if !errors.Is(account.Err, engine.ModelBlocked) {
		t.Errorf("got %v", account.Err)
	}
}

func TestAnEnforcedJobNeedsAProviderAndAWireID(t *testing.T) {
	for want, spec := range map[engine.Code]Spec{
		engine.UpstreamUnknown:  {Agent: agents.Qwen(), Model: "big(openai)", Env: []string{"OPENAI_BASE_URL="}},
		engine.WireModelUnknown: {Agent: agents.Claude(), Model: "default", Upstream: "http://lab.test"},
	} {
		spec.Dir, spec.Enforce, spec.Env = t.TempDir(), true, append(spec.Env, "HOME="+t.TempDir())
		launch, err := Prepare(t.Context(), spec)
		if launch.Close(); !errors.Is(err, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
