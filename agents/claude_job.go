package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const claudeLocalSettings = ".claude/settings.local.json"

var claudeJobSettings = []string{".claude/settings.json", claudeLocalSettings}

func existsIn(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func (c *claudeLaunch) hasJobSettings() bool {
	return slices.ContainsFunc(claudeJobSettings, func(name string) bool { return existsIn(c.Dir, name) })
}

// distrustJob makes up for the job's settings, which the profile keeps Claude Code from loading. Its instructions
// and whatever only forbids stay in force, and the rest is named.
func (c *claudeLaunch) distrustJob() {
	instructions, err := c.instructions("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
	if instructions == "" && err == nil {
		instructions, err = c.instructions("AGENTS.md", ".claude/AGENTS.md")
	}
	if c.fail(err); instructions != "" {
		setClaudeMeta(c, instructions, "systemPrompt", "append")
	}
	for _, name := range claudeJobSettings {
		c.keepForbidding(c.Dir, name, name)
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
	pastRoot := existsIn(c.Dir, ".git")
	for dir, up := c.Dir, "../"; filepath.IsAbs(dir) && dir != filepath.Dir(dir); up += "../" {
		dir = filepath.Dir(dir)
		if existsIn(dir, "CLAUDE.md") {
			c.leaveOut(up + "CLAUDE.md")
		}
		if !pastRoot && existsIn(dir, ".git") {
			c.keepForbidding(dir, claudeLocalSettings, up+claudeLocalSettings)
			found, pastRoot = existsIn(dir, claudeLocalSettings), true
		}
	}
	return found
}

// keepForbidding reads the settings file of that name in dir, which messages call label. One that cannot be read
// refuses the job, since Claude Code alone might obey it.
func (c *claudeLaunch) keepForbidding(dir, name, label string) {
	if !existsIn(dir, name) {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		c.fail(unreadable(label, err))
		return
	}
	defer func() { _ = root.Close() }()
	text, err := readSettings(root.Stat, root.Open, name)
	c.fail(err)
	if err := checkClaudeJSON(text); err != nil {
		c.leaveOut(fmt.Sprintf("%s (%v)", label, err))
		return
	}
	c.rules.add(c.sift(label, text, func(string) bool { return false }).anchor(dir))
}
