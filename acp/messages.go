// Package acp is the client's side of the Agent Client Protocol, version 1: the messages that
// modelpin uses, and a connection that keeps them in wire order.
//
// Fields of type string are decoded strictly, since they may be compared; fields of type Text are
// only shown. The package starts no process and holds no policy: see package driver.
package acp

import "github.com/go-json-experiment/json/jsontext"

// Version is the only protocol version spoken.
const Version = 1

// Methods.
const (
	MethodInitialize        = "initialize"
	MethodAuthenticate      = "authenticate"
	MethodNewSession        = "session/new"
	MethodLoadSession       = "session/load"
	MethodResumeSession     = "session/resume"
	MethodCloseSession      = "session/close"
	MethodSetConfigOption   = "session/set_config_option"
	MethodSetMode           = "session/set_mode"
	MethodSetModel          = "session/set_model"
	MethodSetTitle          = "session/set_title"
	MethodPrompt            = "session/prompt"
	MethodCancel            = "session/cancel"
	MethodUpdate            = "session/update"
	MethodRequestPermission = "session/request_permission"
)

// Text is a string for people to read. Where an agent sends it, invalid UTF-8 is replaced, not refused.
// It is also the Content of a plain prompt.
type Text string

// Implementation names a client or an agent.
type Implementation struct {
	Name    Text `json:"name"`
	Version Text `json:"version"`
}

// InitializeRequest opens a connection.
type InitializeRequest struct {
	ProtocolVersion    int            `json:"protocolVersion"`
	ClientCapabilities jsontext.Value `json:"clientCapabilities"`
	ClientInfo         Implementation `json:"clientInfo"`
}

// InitializeResult is the agent's account of itself.
type InitializeResult struct {
	ProtocolVersion jsontext.Value `json:"protocolVersion"`
	AgentInfo       Implementation `json:"agentInfo"`
	Capabilities    Capabilities   `json:"agentCapabilities"`
	AuthMethods     []AuthMethod   `json:"authMethods"`
}

// Capabilities are the optional methods that an agent serves, and what it takes in a prompt beside text.
type Capabilities struct {
	LoadSession Capability `json:"loadSession"`
	Prompt      struct {
		Image           Capability `json:"image"`
		EmbeddedContext Capability `json:"embeddedContext"` // attached files
	} `json:"promptCapabilities"`
	Session struct {
		Resume Capability `json:"resume"`
		Close  Capability `json:"close"`
		Title  Capability `json:"title"`
	} `json:"sessionCapabilities"`
}

// Capability is true where an agent sent true or an object.
type Capability bool

// UnmarshalJSON implements json.Unmarshaler.
func (c *Capability) UnmarshalJSON(value []byte) error {
	kind := jsontext.Value(value).Kind()
	*c = kind == 't' || kind == '{'
	return nil
}

// AuthMethod is a way to sign in.
type AuthMethod struct {
	ID string `json:"id"`
}

// AuthenticateRequest signs in by one of the agent's methods.
type AuthenticateRequest struct {
	MethodID string `json:"methodId"`
}

// OpenRequest is the parameters of session/new, or with a SessionID those of load and resume.
type OpenRequest struct {
	SessionID  string         `json:"sessionId,omitempty"`
	Cwd        string         `json:"cwd"`
	MCPServers []MCPServer    `json:"mcpServers"`
	Meta       jsontext.Value `json:"_meta,omitzero"`
}

// SessionRequest is the parameters of the methods that address a session. Each uses its own few fields.
type SessionRequest struct {
	SessionID string         `json:"sessionId"`
	ConfigID  string         `json:"configId,omitempty"` // set_config_option
	Value     string         `json:"value,omitempty"`    // set_config_option
	ModeID    string         `json:"modeId,omitempty"`   // set_mode
	ModelID   string         `json:"modelId,omitempty"`  // set_model
	Title     string         `json:"title,omitempty"`    // set_title
	Prompt    []ContentBlock `json:"prompt,omitempty"`   // prompt
}

// PromptResult ends a turn.
type PromptResult struct {
	StopReason string         `json:"stopReason"`
	Usage      jsontext.Value `json:"usage"` // see Tokens
	Meta       jsontext.Value `json:"_meta"`
}

// Tokens is a turn's usage as the agent counts it. Nil is not zero: it was not reported.
type Tokens struct {
	Input      *int64 `json:"inputTokens"`
	Output     *int64 `json:"outputTokens"`
	Reasoning  *int64 `json:"thoughtTokens"`
	CacheRead  *int64 `json:"cachedReadTokens"`
	CacheWrite *int64 `json:"cachedWriteTokens"`
}

// Cost is cumulative for a session.
type Cost struct {
	Amount   *float64 `json:"amount"`
	Currency string   `json:"currency"`
}
