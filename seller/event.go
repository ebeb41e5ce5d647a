package seller

import "time"

// Event is a step in a job's progress.
type Event struct {
	Type EventType `json:"type"`
	Text string    `json:"text,omitempty"`
	Time time.Time `json:"time,omitzero"`
	// Status is a tool call's latest: "pending", "in_progress", "completed" or "failed".
	Status string `json:"status,omitempty"`
	// Tool is set in the events about a tool call.
	Tool *Tool `json:"tool,omitempty"`
}

// Tool is what is known so far of a tool call. All of it is the agent's own word.
type Tool struct {
	ID    string   `json:"id"`
	Kind  string   `json:"kind,omitempty"`  // such as "read", "edit" or "execute"
	Paths []string `json:"paths,omitempty"` // the first 32 files that it works on
}

// EventType says what an Event's Text is. Later releases may add types.
type EventType string

// The types of event.
const (
	EventStarting   EventType = "starting"    // the profile's name
	EventSession    EventType = "session"     // the session's id
	EventBound      EventType = "bound"       // the model that was read back; the prompt goes next
	EventText       EventType = "text"        // the next part of the reply: all the chunks that arrived together
	EventTool       EventType = "tool"        // the first title of a tool call
	EventToolUpdate EventType = "tool_update" // the latest title of a tool call whose title, status or paths have changed
	EventDenied     EventType = "denied"      // the latest title of a tool call that was not allowed to run
	EventRetry      EventType = "retry"       // why the provider failed the request that the agent now tries again
	EventNotice     EventType = "notice"      // a notice from the agent, or what modelpin left out of the job
)
