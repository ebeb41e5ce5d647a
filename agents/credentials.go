package agents

import (
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
)

// variables is the user's environment, with their .env files behind it.
type variables struct {
	l     *launch
	files map[string]agentfile.Variable
}

// readVariables reads the user's .env files, of which an earlier one outranks a later one.
func (l *launch) readVariables(paths ...string) variables {
	v := variables{l, map[string]agentfile.Variable{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue // agents pass over it too; it is often a folder of Python's
		}
		text, err := agentfile.Read(path)
		l.fail(err)
		for name, variable := range agentfile.ParseDotenv(path, text) {
			if v.files[name].Value == "" {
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
	return v.files[name].Value
}

// key is get for a credential.
func (v variables) key(name string) string {
	if value := v.l.getenv(name); value != "" {
		return v.l.cleanKey(name, value)
	}
	return v.l.cleanKey(v.files[name].Source, v.files[name].Value)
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

// cleanKey returns a key as an HTTP client sends it, without the spaces and line ends around it.
// It refuses the job if no header could carry the rest. The source says where the key was found.
func (l *launch) cleanKey(source, key string) string {
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, unicode.IsControl) {
		l.fail(agentfile.Unreadable("the key in "+source, errors.New("it has a line end or another control character inside it")))
	}
	return key
}

// cleanCredentials is cleanKey for the key and the headers of a provider, wherever its profile found them.
func (l *launch) cleanCredentials(provider *gateway.Provider) {
	provider.Key = l.cleanKey("the agent's settings or variables", provider.Key)
	for name, values := range provider.Header {
		for i, value := range values {
			values[i] = l.cleanKey("the header "+name, value)
		}
	}
}

// holdHeaders lets a job into the sandbox whose only credential is in a header of the user's own choosing.
// Outside it, the agent may have a sign-in to send as well, so such a header is not taken for the whole key.
func (l *launch) holdHeaders(provider gateway.Provider) gateway.Provider {
	if l.Sandboxed && provider.Key == "" && provider.Authorize == nil && len(provider.Secrets()) > 0 {
		provider.Authorize = func(*http.Request, []byte) error { return nil } // the gateway sends Header in any case
	}
	return provider
}
