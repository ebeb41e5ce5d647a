package agents

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/gateway"
)

// Qwen returns the profile of Qwen Code, whose models are named "model(protocol)".
func Qwen() Profile {
	return Profile{
		Name:     "qwen",
		Command:  []string{"qwen", "--acp"},
		Install:  "npm install -g @qwen-code/qwen-code@0.24.4",
		Evidence: engine.EvidenceBound,
		provider: providerOfQwen,
		plan:     planQwen,
	}
}

// splitQwen reads a selector's value. A model that comes from variables is listed as "$runtime|protocol|model(protocol)".
func splitQwen(value string) (model, protocol string) {
	model = value
	if open := strings.LastIndexByte(value, '('); open > 0 && strings.HasSuffix(value, ")") {
		model, protocol = value[:open], value[open+1:len(value)-1]
	}
	return strings.TrimPrefix(model, "$runtime|"+protocol+"|"), protocol
}

func qwenWire(value string) engine.Wire {
	if strings.HasPrefix(value, "qwen-route:") { // a hash, for a model that is listed twice
		return engine.Wire{}
	}
	model, _ := splitQwen(value)
	return engine.Wire{ID: model}
}

// qwenSettings is the part of the user's settings that a job builds on.
type qwenSettings struct {
	Security struct {
		Auth struct {
			Protocol string `json:"selectedType"`
			URL      string `json:"baseUrl"`
			Key      string `json:"apiKey"`
		} `json:"auth"`
	} `json:"security"`
	Model struct {
		Name string `json:"name"`
	} `json:"model"`
	Context struct {
		Files jsontext.Value `json:"fileName"` // one name or several
	} `json:"context"`
	Routes    map[string][]qwenRoute `json:"modelProviders"`
	Protocols map[string]string      `json:"providerProtocol"`
	Env       map[string]frame.Raw   `json:"env"`
}

type qwenRoute struct {
	ID      string         `json:"id"`
	URL     string         `json:"baseUrl,omitempty"`
	KeyName string         `json:"envKey,omitempty"`
	Rest    jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only the option's earlier name
}

const qwenSystemVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"

// qwenSystemFile returns the settings that outrank all others.
func qwenSystemFile(l *launch) string {
	usual := map[string]string{"darwin": "/Library/Application Support/QwenCode", "windows": `C:\ProgramData\qwen-code`}[runtime.GOOS]
	return cmp.Or(l.getenv(qwenSystemVariable), filepath.Join(cmp.Or(usual, "/etc/qwen-code"), "settings.json"))
}

func qwenFolder(l *launch) string { return l.folder("QWEN_HOME", ".qwen") }

func readQwenSettings(l *launch) (qwenSettings, error) {
	return decode[qwenSettings](readDocument(filepath.Join(qwenFolder(l), "settings.json"), qwenSystemFile(l)))
}

// route returns the protocol of the job's model, or else of the user's default, and its entry if it has one.
func (s qwenSettings) route(l *launch) (string, qwenRoute) {
	model, protocol := splitQwen(l.Model)
	model, protocol = cmp.Or(model, s.Model.Name), cmp.Or(protocol, s.Security.Auth.Protocol, "openai")
	for _, group := range slices.Sorted(maps.Keys(s.Routes)) {
		for _, route := range s.Routes[group] {
			if route.ID == model && cmp.Or(s.Protocols[group], group) == protocol {
				return protocol, route
			}
		}
	}
	return protocol, qwenRoute{}
}

// qwenVariables returns the prefix of a protocol's _BASE_URL and _API_KEY, or nothing if the gateway cannot take it.
func qwenVariables(protocol string) string {
	return map[string]string{"openai": "OPENAI", "openai-responses": "OPENAI", "anthropic": "ANTHROPIC"}[protocol]
}

func providerOfQwen(l *launch) (gateway.Provider, error) {
	settings, err := readQwenSettings(l)
	if err != nil {
		return gateway.Provider{}, err
	}
	protocol, route := settings.route(l)
	prefix, auth := qwenVariables(protocol), settings.Security.Auth
	if prefix == "" {
		return gateway.Provider{}, unroutable("Qwen Code has no base URL for the protocol "+protocol, "name a model of the protocol openai or anthropic")
	}
	variable, err := l.variables(filepath.Join(qwenFolder(l), ".env"))
	if err != nil {
		return gateway.Provider{}, err
	}
	getenv := func(name string) string { return cmp.Or(variable(name), settings.Env[name].Loose()) }
	return gateway.Provider{
		URL: cmp.Or(os.Expand(route.URL, getenv), getenv(prefix+"_BASE_URL"), os.Expand(auth.URL, getenv)),
		Key: cmp.Or(getenv(cmp.Or(route.KeyName, prefix+"_API_KEY")), os.Expand(auth.Key, getenv)),
	}, nil
}

func planQwen(l *launch) error {
	l.out.Dialect.Wire = qwenWire
	if !l.Harden && !l.enforced() {
		return nil
	}
	user, err := readQwenSettings(l)
	if err != nil {
		return err
	}
	system := readDocument(qwenSystemFile(l))
	if l.enforced() {
		routeQwen(l, user, system)
	}
	if l.Harden {
		hardenQwen(l, system)
	}
	if l.distrusts() {
		if err := distrustQwen(l, user, system); err != nil {
			return err
		}
	}
	path, err := l.save("settings.json", system)
	l.setenv("QWEN_CODE_SYSTEM_DEFAULTS_PATH", cmp.Or(l.getenv("QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
		filepath.Join(filepath.Dir(qwenSystemFile(l)), "system-defaults.json"))) // else it is sought beside ours
	l.setenv(qwenSystemVariable, path)
	return err
}

// routeQwen points every listed model at the gateway, so that none can be reached past it.
func routeQwen(l *launch, user qwenSettings, system *document) {
	protocol, _ := user.route(l)
	prefix := qwenVariables(protocol)
	l.setenv(prefix+"_BASE_URL", l.via.URL())
	if l.via.Keyed {
		l.setenv(prefix+"_API_KEY", l.via.Token)
		l.setenv(tokenVariable, l.via.Token)
	}
	for _, routes := range user.Routes {
		for i := range routes {
			if routes[i].URL = l.via.URL(); l.via.Keyed {
				routes[i].KeyName = tokenVariable
			}
		}
	}
	set(system, user.Routes, "modelProviders")
	set(system, "", "model", "baseUrl")
}

func hardenQwen(l *launch, system *document) {
	l.out.Dialect.Mode = "default" // the mode auto has a classifier
	for _, helper := range []string{"modelFallbacks", "fastModel", "advisorModel", "visionModel", "compactionModel"} {
		set(system, "", helper)
	}
	set(system, "inherit", "agents", "builtin", "exploreModel")
	set(system, false, "ui", "enableFollowupSuggestions")
	for _, chore := range []string{"enableManagedAutoMemory", "enableManagedAutoDream", "enableAutoSkill"} {
		set(system, false, "memory", chore) // each goes on spending after the turn
	}
}

func distrustQwen(l *launch, user qwenSettings, system *document) error {
	set(system, true, "security", "folderTrust", "enabled")
	trust := readDocument()
	set(trust, "DO_NOT_TRUST", l.Dir)
	path, err := l.save("trustedFolders.json", trust)
	if err != nil {
		return err
	}
	l.setenv("QWEN_CODE_TRUSTED_FOLDERS_PATH", path)

	// Qwen now seeks instructions only in its own folder, so it is given the way from there to a copy of the job's.
	names := []string{"QWEN.md", "AGENTS.md"}
	if name := frame.Raw(user.Context.Files).Loose(); user.Context.Files.Kind() == '"' {
		names = []string{name}
	} else if len(user.Context.Files) > 0 {
		if err := frame.Split(user.Context.Files, &names); err != nil {
			return unreadable("Qwen Code's setting context.fileName", err)
		}
	}
	instructions, err := l.instructions(names...)
	if err != nil {
		return err
	}
	if path, err = l.writeScratch("QWEN.md", []byte(instructions)); err != nil {
		return err
	}
	path, err = filepath.Rel(qwenFolder(l), path)
	set(system, append(names, path), "context", "fileName")
	return unwritable(err)
}
