package gateway

import (
	"net/http"
	"strings"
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

// findRoute matches the whole path, so that no other spelling can mean something else upstream.
// For a route that is not known, it still guesses the API in which to say so.
func findRoute(r *http.Request, path string) (_ route, known bool) {
	rest := strings.TrimPrefix(path, "/")
	if version, after, _ := strings.Cut(rest, "/"); version == "v1" || version == "v1beta" || version == "v1alpha" {
		rest = after
	}
	name, underModels := strings.CutPrefix(rest, "models/")
	if r.Method == http.MethodPost {
		switch rest {
		case "messages", "messages/count_tokens":
			return route{api: messages, spends: rest == "messages"}, true
		case "responses", "responses/compact", "responses/input_tokens":
			return route{api: responses, spends: rest != "responses/input_tokens"}, true
		case "chat/completions":
			return route{api: chat, spends: true}, true
		}
		model, call, _ := strings.Cut(name, ":")
		if spends := call == "generateContent" || call == "streamGenerateContent"; underModels && plainName(model) && (spends || call == "countTokens") {
			return route{api: gemini, spends: spends, model: model}, true
		}
	}
	var guess route
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		guess.api = messages
	case r.Header.Get("X-Goog-Api-Key") != "", strings.HasPrefix(path, "/v1beta/"):
		guess.api = gemini
	}
	return guess, r.Method == http.MethodGet && (rest == "models" || underModels && plainName(name))
}

// plainName reports whether name is one path segment that needs no escape.
func plainName(name string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@-"
	return name != "" && name[0] != '.' && len(name) <= maxName && strings.Trim(name, plain) == ""
}
