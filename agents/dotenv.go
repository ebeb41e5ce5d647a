package agents

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// saved is a variable in a .env file.
type saved struct {
	value  string
	quote  byte   // what the value stood between, or 0
	cut    bool   // a # follows the value at once, and is taken to start a comment
	source string // the file and the line
}

// parseDotenv reads a .env file as the npm package dotenv does, which Gemini CLI and Qwen Code use. It expands
// nothing, skips a line that is no assignment, and lets the last assignment of a name win.
func parseDotenv(path string, text []byte) map[string]saved {
	const (
		name   = `^[\s\p{Zs}]*(?:export\s+)?([\w.-]+)(?:[\s\p{Zs}]*=|:\s)`
		quoted = `\s*('(?:\\'|[^'])*'|"(?:\\"|[^"])*"|` + "`(?:\\\\`|[^`])*`)"
	)
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	variables, line, counted := map[string]saved{}, 1, 0
	if lines == "" {
		return variables
	}
	for _, at := range regexp.MustCompile(`(?m)`+name+`(?:`+quoted+`|([^#\n]*))[ \t]*(?:#.*)?$`).FindAllStringSubmatchIndex(lines, -1) {
		line, counted = line+strings.Count(lines[counted:at[2]], "\n"), at[2]
		variable := saved{value: strings.TrimSpace(lines[max(at[4], at[6]):max(at[5], at[7])]), source: fmt.Sprintf("line %d of %s", line, path)}
		variable.cut = at[7] > 0 && strings.HasPrefix(lines[at[7]:], "#") && !strings.ContainsRune(" \t", rune(lines[at[7]-1]))
		if value := variable.value; len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsRune("'\"`", rune(value[0])) {
			variable.value, variable.quote = value[1:len(value)-1], value[0]
		}
		if variable.quote == '"' {
			variable.value = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(variable.value)
		}
		variables[lines[at[2]:at[3]]] = variable
	}
	return variables
}

// variables is the user's environment, with their .env files behind it.
type variables struct {
	l     *launch
	files map[string]saved
}

// readVariables reads the user's .env files, of which an earlier one outranks a later one.
func (l *launch) readVariables(paths ...string) variables {
	v := variables{l, map[string]saved{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue // agents pass over it too; it is often a folder of Python's
		}
		text, err := readUserSettings(path)
		l.fail(err)
		for name, variable := range parseDotenv(path, text) {
			if v.files[name].value == "" {
				v.files[name] = variable
			}
		}
	}
	return v
}

func (v variables) get(name string) string {
	if value := v.l.getenv(name); value != "" {
		return value
	}
	return v.files[name].value
}

// key is get for a credential.
func (v variables) key(name string) string {
	if value := v.l.getenv(name); value != "" {
		return v.l.cleanKey(name, value)
	}
	return v.l.cleanKey(v.files[name].source, v.files[name].value)
}

// expand fills in $NAME and ${NAME}. Like Qwen Code, it leaves one alone that has no value.
func (v variables) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return regexp.MustCompile(`\$(\w+|\{[^}]+\})`).ReplaceAllStringFunc(text, func(reference string) string {
		if value := v.get(strings.Trim(reference, "${}")); value != "" {
			return value
		}
		return reference
	})
}
