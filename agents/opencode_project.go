package agents

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/profilefile"
)

// projectFiles returns the settings files of the job's folder, in the order in which opencode loads them.
func (o openCode) projectFiles() (names []string) {
	for _, name := range o.filesIn(append([]string{"."}, o.folders...)...) {
		names = append(names, filepath.ToSlash(name))
	}
	return names
}

// readProject returns the settings in the job's folder, with the agents that its Markdown files define.
func (o openCode) readProject(l *launch) (openCodeConfig, error) {
	project, err := agentfile.Decode[openCodeConfig](l.job().JSON(o.projectFiles()...))
	for _, folder := range o.folders {
		for _, pattern := range []string{"agent/*.md", "agents/*.md"} {
			names, _ := fs.Glob(os.DirFS(l.Dir), path.Join(folder, pattern))
			for _, name := range names {
				text, fault := l.job().Read(name)
				err = cmp.Or(err, fault)
				project.addAgent(agentfile.ParseSubagent(strings.TrimSuffix(path.Base(name), ".md"), text))
			}
		}
	}
	return project, err
}

// distrust passes on the instructions in the job's folder and the tools that it turns off, names what is left out,
// and returns its settings for the sake of their rules.
func (o openCode) distrust(l *launch, user openCodeUser, overlay *agentfile.Document) (openCodeConfig, error) {
	project, err := o.readProject(l)
	if err != nil {
		return project, err
	}
	kept := []string{"permission", "tools", "instructions"}
	for _, name := range slices.Sorted(maps.Keys(project.Agents)) {
		if _, own := user.Agents[name]; own || slices.Contains(o.builtInAgents(), name) {
			kept = append(kept, "agent."+name+".permission", "agent."+name+".tools")
			if project.Agents[name].Disabled {
				kept = append(kept, "agent."+name+".disable")
				overlay.Set(true, "agent", name, "disable")
			}
		}
	}
	for _, file := range o.projectFiles() {
		settings, _ := agentfile.Decode[profilefile.Tree](l.job().JSON(file)) // it was read above
		servers, _ := settings["mcp"].(profilefile.Tree)
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			if profilefile.Get(servers, name, "enabled") == false {
				if delete(servers, name); profilefile.Get(user.all, "mcp", name) != nil && !l.Sandboxed {
					overlay.Set(false, "mcp", name, "enabled")
				}
			}
		}
		l.leaveOutSettings(file, settings, kept...)
	}
	for _, folder := range o.folders {
		for kind := range strings.FieldsSeq("agent command mode plugin skill tool") {
			for _, name := range []string{path.Join(folder, kind), path.Join(folder, kind+"s")} {
				if l.job().Has(name) {
					l.leaveOut(name)
				}
			}
		}
	}

	var names []string
	if i := slices.IndexFunc(openCodeInstructions(), func(name string) bool { return l.job().Has(name) }); i >= 0 {
		names = openCodeInstructions()[i : i+1]
	}
	for _, pattern := range slices.Concat(user.Instructions, project.Instructions) {
		matches, _ := fs.Glob(os.DirFS(l.Dir), path.Clean(pattern)) // a URL or a path outside the folder matches nothing
		if names = append(names, matches...); slices.Contains(project.Instructions, pattern) &&
			(strings.Contains(pattern, "://") || strings.Contains(pattern, "**") || strings.HasPrefix(pattern, "~") || !filepath.IsLocal(pattern)) {
			l.leaveOut("the project's instructions by a URL, a ** or a path outside the job's folder")
		}
	}
	slices.Sort(names)
	instructions, err := l.job().Instructions(slices.Compact(names)...)
	if err != nil || instructions == "" {
		return project, err
	}
	file, err := l.writeScratch("AGENTS.md", []byte(instructions))
	own, _ := agentfile.Decode[openCodeConfig](overlay) // the document keeps the error
	overlay.Set(append(own.Instructions, file), "instructions")
	return project, err
}

// openCodeInstructions returns the files of which opencode reads the first that a project has.
func openCodeInstructions() []string { return []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"} }
