package agents

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/profilefile"
)

// distrustGemini keeps out the settings in the job's folder, but for those that forbid and the instructions.
func distrustGemini(l *launch, settings profilefile.Tree) error {
	project, err := agentfile.Decode[profilefile.Tree](l.job().JSON(geminiSettings))
	if err != nil {
		return err
	}
	forbidding := []string{"tools.exclude", "tools.confirmationRequired", "mcp.excluded", "skills.disabled", "context.fileFiltering.customIgnoreFilePaths"}
	addLists(settings, project, forbidding...)
	kept := append(forbidding, "context.fileName", "ui", "tools.core", "policyPaths")
	for _, lock := range []string{"security.disableYoloMode", "security.disableAlwaysAllow"} {
		if agentfile.At(project, lock) == true {
			kept = append(kept, lock)
			profilefile.Merge(settings, agentfile.Pick(project, lock))
		}
	}
	if agentfile.At(project, "general.defaultApprovalMode") == "plan" {
		kept = append(kept, "general.defaultApprovalMode")
	}
	if cmp.Or(agentfile.At(project, "general.defaultApprovalMode"), agentfile.At(settings, "general.defaultApprovalMode")) == "plan" {
		l.out.Dialect.Mode = "plan" // in a folder that is not trusted, Gemini starts in its default mode
	}
	narrowGeminiTools(l, settings, project)
	if err := keepGeminiPolicies(l, settings, agentfile.ListAt(project, "policyPaths")); err != nil {
		return err
	}

	// A list of tools and a policy can grant as well as forbid, so Gemini must not read the project's own.
	clean := !l.leaveOutSettings(geminiSettings, project, kept...) && len(agentfile.Pick(project, "tools.core", "policyPaths")) == 0 &&
		!l.job().Has(".gemini/.env", ".gemini/agents", ".gemini/commands", ".gemini/skills", ".agents/skills")
	trusted := userTrustsGemini(l)
	if trusted && !clean {
		l.leaveOut("any MCP servers and hooks, which Gemini starts only along with the settings in the job's folder")
	}
	l.setTrust("GEMINI_CLI_TRUSTED_FOLDERS_PATH", trusted && clean)

	usual := instructionNames([]string{"GEMINI.md"}, settings)
	instructions, err := l.job().Instructions(l.job().WithImports(instructionNames(usual, project)...)...)
	if err != nil || trusted && clean {
		return err
	}
	l.setenv("GEMINI_CLI_TRUST_WORKSPACE", "false")
	name := path.Join(".gemini", path.Base(usual[0]))
	var own []byte
	if !l.Sandboxed {
		if own, err = agentfile.ReadWhole(filepath.Join(l.userFolder(), name)); err != nil {
			return err
		}
	}
	_, err = l.writeScratch(path.Join(settingsFolder, name), append(own, "\n\n"+instructions...))
	return err
}

func userTrustsGemini(l *launch) bool {
	if choice := l.getenv("GEMINI_CLI_TRUST_WORKSPACE"); choice == "true" || choice == "false" {
		return choice == "true"
	}
	return agentfile.At(l.userFile(geminiSettings), "security.folderTrust.enabled") == false ||
		l.userTrustsJob(cmp.Or(l.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(l.userFolder(), ".gemini", "trustedFolders.json")))
}

// narrowGeminiTools keeps the project's list of the only tools there are. Gemini runs those without asking,
// so unless all are permitted anyway, it is told to ask, and single commands on the list are dropped.
func narrowGeminiTools(l *launch, settings, project profilefile.Tree) {
	tools := narrowList(settings, project, "tools.core")
	if tools == nil {
		return
	}
	if l.Permissions != driver.PermitAll {
		tools = slices.DeleteFunc(tools, func(tool string) bool { return strings.Contains(tool, "(") })
		agentfile.PutAt(settings, "tools.confirmationRequired", slices.Concat(agentfile.ListAt(settings, "tools.confirmationRequired"), tools))
	}
	agentfile.PutAt(settings, "tools.core", tools)
}

// keepGeminiPolicies passes on the rules that deny in the policy files that the project names.
func keepGeminiPolicies(l *launch, settings profilefile.Tree, paths []string) error {
	type policy struct {
		Rules []profilefile.Tree `toml:"rule"`
	}
	var denials policy
	for _, name := range paths {
		name = path.Clean(name)
		files, _ := fs.Glob(os.DirFS(l.Dir), path.Join(name, "*.toml")) // a name that is no pattern matches nothing
		if !fs.ValidPath(name) {
			l.leaveOut("the project's policies outside the job's folder")
		} else if path.Ext(name) == ".toml" {
			files = []string{name}
		}
		for _, file := range files {
			var all policy
			text, err := l.job().Read(file)
			if err = cmp.Or(err, agentfile.ParseTOML(file, text, &all)); err != nil {
				return err
			}
			for _, rule := range all.Rules {
				if rule["decision"] == "deny" {
					denials.Rules = append(denials.Rules, rule)
				} else {
					l.leaveOut(file + " (the rules that do not deny)")
				}
			}
		}
	}
	if len(denials.Rules) == 0 {
		return nil
	}
	text, err := toml.Marshal(denials)
	if err != nil {
		return unwritable(err)
	}
	file, err := l.writeScratch("policies.toml", text)
	own := agentfile.ListAt(settings, "policyPaths")
	if len(own) == 0 { // a list takes the place of the user's usual folder
		own = []string{filepath.Join(l.jobFolder(), ".gemini", "policies")}
	}
	agentfile.PutAt(settings, "policyPaths", append(own, file))
	return err
}
