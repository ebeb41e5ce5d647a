package driver_test

import (
	"testing"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/scripted"
)

func TestEveryModelCaseGetsItsVerdictAndNoRefusalSendsAPrompt(t *testing.T) {
	for _, c := range scripted.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			agent := start(t, c.Script, driver.Dialect{})
			bound, err := agent.open(driver.SessionOptions{ConfigID: c.ConfigID}).Bind(t.Context(), c.Selection)
			if err == nil {
				_, err = bound.Prompt(t.Context(), "Say hello", nil)
			}
			received := agent.received()
			equal(t, "code", c.Code, codeOf(t, err))
			equal(t, "prompted", c.Prompted, scripted.Prompted(received))
			equal(t, "writes", c.Writes, scripted.Writes(received))
		})
	}
}
