package store

import "time"

// Report answers GET /v1/report. It covers the awarded jobs whose last step was at Since or later.
type Report struct {
	Since  time.Time    `json:"since,omitzero"`
	Models []ModelTotal `json:"models"`
	Total  Total        `json:"total"`
}

// ModelTotal sums the jobs of one agent on one model.
type ModelTotal struct {
	Agent string `json:"agent"`
	Model string `json:"model"` // the offer's, or else the one that ran
	Total
}

// Total sums some jobs.
type Total struct {
	Jobs      int     `json:"jobs"`
	Completed int     `json:"completed"`
	Sats      uint64  `json:"sats"`      // the amounts of those that completed
	SpendUSD  float64 `json:"spend_usd"` // of all of them
	// Unpriced counts those that sent a prompt and have no figure for their spend.
	Unpriced int `json:"unpriced,omitzero"`
}
