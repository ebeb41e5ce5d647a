package gateway

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// api is a provider's protocol, which decides how keys, errors and token counts are spelled.
type api int

const (
	responses api = iota
	chat
	messages
	gemini
)

// route is a request's place in a provider's API.
type route struct {
	api    api
	spends bool   // a model runs, so the request and its response are judged
	model  string // where the path names it
}

var (
	versionPrefix = pattern(`^/v1(?:beta|alpha)?/`)
	geminiCall    = pattern(`^models/(\w[\w.@-]{0,255}):(generateContent|streamGenerateContent|countTokens)$`)
	modelList     = pattern(`^models(?:/\w[\w.@-]{0,255})?$`)

	posts = map[string]route{
		"messages":               {api: messages, spends: true},
		"messages/count_tokens":  {api: messages},
		"responses":              {api: responses, spends: true},
		"responses/compact":      {api: responses, spends: true},
		"responses/input_tokens": {api: responses},
		"chat/completions":       {api: chat, spends: true},
	}
)

// pattern compiles on first use, so that a job with no gateway does not pay for it.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// findRoute matches the whole path, so that no other spelling can mean something else upstream.
// For a route that is not known, it still guesses the API in which to say so.
func findRoute(r *http.Request, path string) (_ route, known bool) {
	rest := strings.TrimPrefix(versionPrefix().ReplaceAllLiteralString(path, "/"), "/")
	if r.Method == http.MethodPost {
		if found, ok := posts[rest]; ok {
			return found, true
		}
		if call := geminiCall().FindStringSubmatch(rest); call != nil {
			return route{api: gemini, spends: call[2] != "countTokens", model: call[1]}, true
		}
	}
	var guess route
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		guess.api = messages
	case r.Header.Get("X-Goog-Api-Key") != "", strings.HasPrefix(path, "/v1beta/"):
		guess.api = gemini
	}
	return guess, r.Method == http.MethodGet && modelList().MatchString(rest)
}
