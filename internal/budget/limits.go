// Package budget knows what model requests cost, and keeps a job's spend within its limits.
package budget

// Limits are what a job may spend. The zero Limits allow anything, and spend is still counted.
type Limits struct {
	BudgetUSD   float64          // over all turns; zero means no limit
	MaxRequests int              // model requests that go to the provider; zero means no limit
	Prices      map[string]Price // by wire id; these outrank the built-in list
	// BeforeRequest, if set, is called before each model request goes to the provider, with the most that the job
	// can have spent once that request is paid for. Calls never overlap. An error keeps the request from being sent.
	BeforeRequest func(atMostUSD float64) error
}

// Price is what a million tokens of a model cost, in US dollars. A nil cache price means the price of input.
type Price struct {
	Input, Output         float64
	CacheRead, CacheWrite *float64
}
