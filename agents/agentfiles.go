package agents

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// agentFile is a subagent that is defined in the head of a Markdown file.
type agentFile struct {
	Name       string    `yaml:"name"` // the file's own, unless its head gives one
	Mode       string    `yaml:"mode"`
	Permission yaml.Node `yaml:"permission"`
	Tools      yaml.Node `yaml:"tools"`
	// understood is false for a head that is not valid YAML, which an agent may take all the same.
	understood bool
}

// readAgentFiles returns the subagents under one of the user's folders. What it cannot read is the agent's to report.
func readAgentFiles(dir string) (agents []agentFile) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if stem, ok := strings.CutSuffix(name, ".md"); ok {
			text, _ := readUserSettings(filepath.Join(dir, name))
			agents = append(agents, parseAgentFile(stem, text))
		}
		return nil
	})
	return agents
}

func parseAgentFile(name string, text []byte) agentFile {
	agent := agentFile{Name: name, understood: true}
	if rest, ok := bytes.CutPrefix(text, []byte("---")); ok {
		head, _, _ := bytes.Cut(rest, []byte("\n---"))
		agent.understood = yaml.Unmarshal(head, &agent) == nil
	}
	return agent
}
