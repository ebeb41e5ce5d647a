package guard

import (
	"cmp"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
)

// harden lays the profile's _meta, made for the session's own folder, over the client's.
// It also returns the session's MCP servers, whose credentials no receipt may hold.
func (g *guard) harden(r request) (line []byte, servers []acp.MCPServer, err error) {
	var params struct {
		Cwd     frame.Raw `json:"cwd"`
		Servers frame.Raw `json:"mcpServers"`
		Meta    frame.Raw `json:"_meta"`
	}
	malformed := func(err error) error {
		return engine.Errorf(engine.JobInvalid, "%s is not well formed, so it was not passed on: %s", r.method, frame.Clip(err.Error(), 300))
	}
	if err := frame.Split(r.params, &params); err != nil {
		return nil, nil, malformed(err)
	}
	_ = frame.Decode(params.Servers, &servers) // what to make of odd ones is for the agent to say
	if g.launch.Command.Dialect.SessionMeta == nil {
		return r.line, servers, nil
	}
	ours, err := g.launch.SessionMeta(cmp.Or(params.Cwd.Loose(), g.launch.Command.Dir))
	if err != nil {
		return nil, nil, err
	}
	if ours, err = keepSystemPrompt(params.Meta, ours); err == nil {
		if ours, err = frame.Merge(params.Meta, ours); err == nil {
			line, err = frame.Set(r.line, []string{"params", "_meta"}, ours)
		}
	}
	if err != nil {
		return nil, nil, malformed(err)
	}
	return line, servers, nil
}

// systemPrompt is either a text that replaces the agent's own, or one to append to it.
type systemPrompt struct {
	whole, appended string
}

func systemPromptOf(meta []byte) systemPrompt {
	var outer struct {
		Prompt frame.Raw `json:"systemPrompt"`
	}
	var inner struct {
		Append frame.Raw `json:"append"`
	}
	_, _ = frame.Split(meta, &outer), frame.Split(outer.Prompt, &inner) // any other shape holds no text
	return systemPrompt{outer.Prompt.Loose(), inner.Append.Loose()}
}

// keepSystemPrompt puts the client's system prompt ahead of the instructions that hardening appends, which would replace it.
func keepSystemPrompt(client, ours []byte) ([]byte, error) {
	theirs, added := systemPromptOf(client), systemPromptOf(ours).appended
	switch {
	case added != "" && theirs.whole != "":
		return frame.Set(ours, []string{"systemPrompt"}, frame.Marshal(theirs.whole+"\n\n"+added))
	case added != "" && theirs.appended != "":
		return frame.Set(ours, []string{"systemPrompt", "append"}, frame.Marshal(theirs.appended+"\n\n"+added))
	}
	return ours, nil
}
