package node

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/modelpin/modelpin/internal/node/store"
)

// MaxPage is the most jobs that one request lists.
const MaxPage = 1000

// Awarding is the body of POST /v1/awards.
type Awarding struct {
	Award jsontext.Value `json:"award"`
	Claim jsontext.Value `json:"claim"`
}

// Draining answers POST /v1/drain, which is safe to repeat until Drained.
type Draining struct {
	Running int  `json:"running"` // attempts on this node
	Drained bool `json:"drained"`
}

// Readiness answers GET /readyz. A node is ready while it takes offers for at least one agent.
type Readiness struct {
	Ready bool         `json:"ready"`
	Holds []store.Hold `json:"holds"`
}

// Catalog answers GET /v1/agents.
type Catalog struct {
	Agents []Listing `json:"agents"`
}

// Listing is an agent that is for sale.
type Listing struct {
	Name         string        `json:"name"`
	Profile      string        `json:"profile"`
	Default      bool          `json:"default,omitzero"` // it gets the offers that name no agent
	DefaultModel string        `json:"default_model,omitempty"`
	Models       []ListedModel `json:"models"` // those of the settings, or else those that the agent offers
	MinAmount    int64         `json:"min_amount,omitzero"`
	Enforced     bool          `json:"enforced"`
	Sandboxed    bool          `json:"sandboxed"`
	Hold         *store.Hold   `json:"hold,omitempty"`
}

// ListedModel is a model that is for sale.
type ListedModel struct {
	Name      string `json:"name"`
	MinAmount int64  `json:"min_amount,omitzero"`
}
