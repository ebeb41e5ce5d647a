package agents

import (
	"cmp"
	"fmt"

	"github.com/modelpin/modelpin/internal/agentfile"
)

const claudeLocalSettings = ".claude/settings.local.json"

var claudeJobSettings = []string{".claude/settings.json", claudeLocalSettings}

func (c *claudeLaunch) hasJobSettings() bool { return c.job().Has(claudeJobSettings...) }

// distrustJob makes up for the job's settings, which the profile keeps Claude Code from loading. Its instructions
// and whatever only forbids stay in force, and the rest is named.
func (c *claudeLaunch) distrustJob() {
	instructions, err := c.job().Instructions(c.job().WithImports("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")...)
	if instructions == "" && err == nil {
		instructions, err = c.job().Instructions(c.job().WithImports("AGENTS.md", ".claude/AGENTS.md")...)
	}
	if c.fail(err); instructions != "" {
		setClaudeMeta(c, instructions, "systemPrompt", "append")
	}
	for _, name := range claudeJobSettings {
		c.keepForbidding(c.job(), name)
	}
	// The adapter would take its start-up model from the job's settings, whatever sources it is told to load,
	// and try it out with a request.
	if above := c.lookAboveJob(); above || c.hasJobSettings() {
		c.setenv("ANTHROPIC_MODEL", cmp.Or(c.user.startModel(), "default"))
	}
}

// lookAboveJob deals with what Claude Code would read above the job's folder: every CLAUDE.md, and the local settings
// at the root of the repository. It reports whether there are such settings.
func (c *claudeLaunch) lookAboveJob() (found bool) {
	pastRoot := c.job().Has(".git")
	for folder, ok := c.job().Parent(); ok; folder, ok = folder.Parent() {
		if folder.Has("CLAUDE.md") {
			c.leaveOut(folder.Label("CLAUDE.md"))
		}
		if !pastRoot && folder.Has(".git") {
			c.keepForbidding(folder, claudeLocalSettings)
			found, pastRoot = folder.Has(claudeLocalSettings), true
		}
	}
	return found
}

// keepForbidding reads the settings file of that name in folder. One that cannot be read
// refuses the job, since Claude Code alone might obey it.
func (c *claudeLaunch) keepForbidding(folder agentfile.Folder, name string) {
	if !folder.Has(name) {
		return
	}
	label := folder.Label(name)
	text, err := folder.Read(name)
	c.fail(err)
	if err := checkClaudeJSON(text); err != nil {
		c.leaveOut(fmt.Sprintf("%s (%v)", label, err))
		return
	}
	c.rules.add(c.sift(label, text, func(string) bool { return false }).anchor(folder.Dir))
}
