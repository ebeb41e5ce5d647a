package agents

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/profilefile"
)

// qwenForbidding returns the lists that can only forbid.
func qwenForbidding() []string {
	return []string{
		"permissions.deny", "permissions.ask", "tools.exclude", "tools.disabled", "mcp.excluded", "skills.disabled", "slashCommands.disabled",
	}
}

// distrustQwen keeps out the settings in the job's folder, but for those that forbid and the instructions.
func distrustQwen(l *launch, user qwenUser, system profilefile.Tree) error {
	const file, ignoreFiles = ".qwen/settings.json", "context.fileFiltering.customIgnoreFiles"
	project, err := agentfile.Decode[profilefile.Tree](l.job().JSON(file))
	if err != nil {
		return err
	}
	addLists(system, project, qwenForbidding()...) // Qwen Code itself adds the user's lists to these
	kept := append(qwenForbidding(), "context.fileName", "ui", "tools.core", "mcp.allowed", ignoreFiles)
	for _, path := range []string{"tools.core", "mcp.allowed"} {
		if len(agentfile.ListAt(project, path)) > 0 {
			agentfile.PutAt(system, path, append(narrowList(user.all, project, path), "none")) // an empty list would permit all
		}
	}
	if files := agentfile.ListAt(project, ignoreFiles); len(files) > 0 {
		agentfile.PutAt(system, ignoreFiles, slices.Concat(agentfile.ListAt(user.all, ignoreFiles), files))
	}
	if agentfile.At(project, "tools.approvalMode") == "plan" {
		l.out.Dialect.Mode, kept = "plan", append(kept, "tools.approvalMode")
	}

	// Qwen Code would add the project's mcp.allowed to the user's, and run the hooks in its skills and subagents.
	entries, _ := os.ReadDir(filepath.Join(l.Dir, ".qwen"))
	clean := !l.leaveOutSettings(file, project, kept...) && agentfile.ListAt(project, "mcp.allowed") == nil && !l.job().Has(".agents", ".mcp.json") &&
		!slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != "settings.json" }) && excludeQwenDotenv(l, system)
	trusted := agentfile.At(user.all, "security.folderTrust.enabled") != true ||
		l.userTrustsJob(cmp.Or(l.getenv("QWEN_CODE_TRUSTED_FOLDERS_PATH"), filepath.Join(qwenFolder(l), "trustedFolders.json")))
	if trusted && !clean {
		l.leaveOut("any MCP servers, which Qwen Code starts only along with the settings in the job's folder")
	}
	l.setTrust("QWEN_CODE_TRUSTED_FOLDERS_PATH", trusted && clean)

	usual := instructionNames([]string{"QWEN.md", "AGENTS.md"}, user.all)
	instructions, err := l.job().Instructions(l.job().WithImports(instructionNames(usual, project)...)...)
	if err != nil || trusted && clean {
		return err
	}
	// Qwen Code now seeks instructions only in its own folder. It is given a way from there to a copy of the job's,
	// by the root, since the sandbox has that folder elsewhere. The copy lies alone, so that it can import none of our files.
	path, err := l.writeScratch("instructions/QWEN.md", []byte(instructions))
	agentfile.PutAt(system, "context.fileName", append(usual, strings.Repeat("../", 32)+path[len(filepath.VolumeName(path))+min(len(path), 1):]))
	return err
}

// excludeQwenDotenv has Qwen Code pass over each variable in the job's .env, and reports whether it could.
func excludeQwenDotenv(l *launch, system profilefile.Tree) bool {
	text, err := l.job().Read(".env")
	if names := slices.Sorted(maps.Keys(agentfile.ParseDotenv(".env", text))); len(names) > 0 {
		const path = "advanced.excludedEnvVars"
		agentfile.PutAt(system, path, slices.Concat(agentfile.ListAt(system, path), names))
	}
	info, missing := os.Stat(filepath.Join(l.Dir, ".env"))
	return err == nil || missing == nil && info.IsDir()
}
