package agentfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Subagent is one that is defined in the head of a Markdown file.
type Subagent struct {
	Name       string    `yaml:"name"` // the file's own, unless its head gives one
	Mode       string    `yaml:"mode"`
	Permission yaml.Node `yaml:"permission"`
	Tools      yaml.Node `yaml:"tools"`
	// Understood is false for a head that is not valid YAML, which an agent may take all the same.
	Understood bool
}

// ReadSubagents returns the subagents under one of the user's folders. What it cannot read is the agent's to report.
func ReadSubagents(dir string) (agents []Subagent) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if stem, ok := strings.CutSuffix(name, ".md"); ok {
			text, _ := Read(filepath.Join(dir, name))
			agents = append(agents, ParseSubagent(stem, text))
		}
		return nil
	})
	return agents
}

// ParseSubagent reads the text of a Markdown file, whose name without its ending is name.
func ParseSubagent(name string, text []byte) Subagent {
	agent := Subagent{Name: name, Understood: true}
	if rest, ok := bytes.CutPrefix(text, []byte("---")); ok {
		head, _, _ := bytes.Cut(rest, []byte("\n---"))
		agent.Understood = yaml.Unmarshal(head, &agent) == nil
	}
	return agent
}
