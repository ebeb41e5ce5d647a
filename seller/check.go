package seller

import (
	"strings"
	"unicode/utf8"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
)

// Check reports a setting with which no job could run, such as a negative budget or a mount that does not exist.
// It starts nothing and does not look at the prompt. Start calls it too.
func (j Job) Check() error {
	if err := j.limits().Check(); err != nil {
		return err
	}
	if j.Sandbox {
		return j.sandboxConfig().Check()
	}
	if j.SandboxHome != "" || len(j.Mounts)+len(j.MountsRW)+len(j.AllowHosts) > 0 {
		return engine.Errorf(engine.JobInvalid,
			"Job.Mounts, Job.MountsRW, Job.SandboxHome and Job.AllowHosts describe a sandbox, so they need Job.Sandbox")
	}
	return nil
}

func checkPrompt(prompt []acp.Content) error {
	blank := true
	for _, content := range prompt {
		block := content.Block()
		if !utf8.ValidString(block.Text) {
			return engine.Errorf(engine.JobInvalid, "the prompt is not UTF-8 text, so it was not sent")
		}
		blank = blank && block.Type == acp.ContentText && strings.TrimSpace(block.Text) == ""
	}
	if blank {
		return engine.Errorf(engine.JobInvalid, "the prompt is empty, so it was not sent")
	}
	return nil
}
