package agents

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/profilefile"
)

// This file holds what Gemini CLI and Qwen Code share. Each has one switch, the folder's trust, for both the
// project's settings and all MCP servers. So a folder stays trusted if it has nothing that hardening must keep out.

// leaveOut names something that the agent would have used by itself.
func (l *launch) leaveOut(what string) {
	if !slices.Contains(l.out.Dialect.LeftOut, what) {
		l.out.Dialect.LeftOut = append(l.out.Dialect.LeftOut, what)
	}
}

// leaveOutSettings names the settings of a file that are not among the dotted paths in kept, and reports whether there are any.
func (l *launch) leaveOutSettings(file string, settings profilefile.Tree, kept ...string) bool {
	rest := settingsBut(settings, "", append(kept, "$schema", "$version"))
	if len(rest) > 0 {
		l.leaveOut(file + " (" + frame.Clip(strings.Join(rest, ", "), 200) + ")")
	}
	return len(rest) > 0
}

func settingsBut(settings profilefile.Tree, prefix string, kept []string) (rest []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		path := prefix + name
		table, isTable := settings[name].(profilefile.Tree)
		switch {
		case slices.Contains(kept, path) && !strings.Contains(name, "."), isTable && len(table) == 0:
		case isTable && slices.ContainsFunc(kept, func(other string) bool { return strings.HasPrefix(other, path+".") }):
			rest = append(rest, settingsBut(table, path+".", kept)...)
		default:
			rest = append(rest, path)
		}
	}
	return rest
}

// carrySettings returns the settings at the dotted paths.
func carrySettings(settings profilefile.Tree, paths ...string) profilefile.Tree {
	carried := profilefile.Tree{}
	for _, path := range paths {
		if value := settingAt(settings, path); value != nil {
			profilefile.Put(carried, value, strings.Split(path, ".")...)
		}
	}
	return carried
}

func settingAt(settings profilefile.Tree, path string) any {
	return profilefile.Get(settings, strings.Split(path, ".")...)
}

// listAt returns the setting at a dotted path, which is one string or several.
func listAt(settings profilefile.Tree, path string) (list []string) {
	switch value := settingAt(settings, path).(type) {
	case string:
		return []string{value}
	case []string:
		return value
	case []any:
		list = []string{}
		for _, item := range value {
			if text, ok := item.(string); ok {
				list = append(list, text)
			}
		}
	}
	return list
}

func putList(settings profilefile.Tree, path string, list []string) {
	profilefile.Put(settings, list, strings.Split(path, ".")...)
}

// addLists adds each of the project's lists of what is forbidden to the same list in settings.
func addLists(settings, project profilefile.Tree, paths ...string) {
	for _, path := range paths {
		if added := listAt(project, path); len(added) > 0 {
			putList(settings, path, slices.Concat(listAt(settings, path), added))
		}
	}
}

// narrowList returns the project's list of all that is permitted, less what the user's own list lacks.
func narrowList(user, project profilefile.Tree, path string) []string {
	own := listAt(user, path)
	return slices.DeleteFunc(listAt(project, path), func(item string) bool { return len(own) > 0 && !slices.Contains(own, item) })
}

// instructionNames returns the setting context.fileName of the first of layers that has it.
func instructionNames(usual []string, layers ...profilefile.Tree) []string {
	for _, settings := range layers {
		if names := listAt(settings, "context.fileName"); len(names) > 0 {
			return names
		}
	}
	return usual
}

// inJob reports whether any of the paths exists in the job's folder.
func (l *launch) inJob(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Lstat(filepath.Join(l.Dir, path))
		return err == nil
	})
}

// userTrustsJob looks the job's folder up in the user's trustedFolders.json, where the longest path counts.
func (l *launch) userTrustsJob(file string) bool {
	rules, err := decode[map[string]string](readDocument(file))
	l.fail(err)
	dir, _ := filepath.EvalSymlinks(l.Dir)
	trusted, longest := false, 0
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		folder := path
		if rules[path] == "TRUST_PARENT" {
			folder = filepath.Dir(path)
		}
		folder, _ = filepath.EvalSymlinks(folder)
		if way, err := filepath.Rel(folder, dir); err == nil && filepath.IsLocal(way) && len(path) > longest {
			trusted, longest = strings.HasPrefix(rules[path], "TRUST_"), len(path)
		}
	}
	return trusted
}

// setTrust gives the agent a list of folders in which at most the job's own is trusted.
func (l *launch) setTrust(variable string, trusted bool) {
	rules := readDocument()
	if set(rules, "DO_NOT_TRUST", filepath.VolumeName(l.Dir)+string(filepath.Separator)); trusted {
		set(rules, "TRUST_FOLDER", l.Dir)
	}
	path, err := l.save("trustedFolders.json", rules)
	l.fail(err)
	l.setenv(variable, path)
}
