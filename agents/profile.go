// Package agents holds one profile for each kind of ACP agent: its command, what it reports, how to
// keep it on its model, and how to point it at a gateway. Profiles give no verdicts.
//
// No profile makes the requested model the agent's start-up model. The agent would then offer it and
// read it back whether or not it exists.
package agents

import (
	"cmp"
	"net/http"
	"os"
	"slices"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
)

// Profile describes a kind of agent. The zero value is the generic profile, with no command.
type Profile struct {
	Name string
	// Command starts the agent. Replace it to run another build, or put a launcher in front of it.
	Command []string
	// Install is the shell command that installs the agent.
	Install string
	// Evidence is the best that a job can reach without the gateway. EvidenceNone means that the
	// agent runs a named model only with it.
	Evidence engine.Evidence

	plan     func(Request, *Plan) error
	upstream func(Request) (Upstream, error)
}

// Request is what a profile needs to know of a job.
type Request struct {
	Model string
	Dir   string   // absolute
	Env   []string // the environment that the agent would get if nothing were changed
	// Harden turns off what would let another model run. TrustJobSettings lets the settings in Dir load even so.
	Harden, TrustJobSettings bool
	// AllowCommands leaves the agent's slash commands on.
	AllowCommands bool
	// GatewayURL, if set, is where the agent must send its model requests, with GatewayToken as its
	// key. An empty token means that it sends its own credentials.
	GatewayURL, GatewayToken string
	// Scratch returns a private folder that lasts as long as the job, for agents that take settings
	// only from a file. It may be nil where none is needed.
	Scratch func() (string, error)

	command []string
}

// Plan is how to start an agent for one job.
type Plan struct {
	Args    []string
	Env     []string
	Dialect driver.Dialect
}

// Upstream is the provider that an agent would reach by the user's own settings.
type Upstream struct {
	URL    string      // empty if they do not say
	Key    string      // empty if we hold none, as with a subscription sign-in
	Bearer bool        // Key goes in an Authorization header, whatever the protocol
	Header http.Header // further headers that the user's settings send
}

// Plan returns how to start the agent for request. It changes none of the user's files.
func (p Profile) Plan(request Request) (Plan, error) {
	request.command = p.Command
	plan := Plan{Args: slices.Clone(p.Command), Env: slices.Clone(request.Env)}
	if p.plan == nil {
		p.plan = planGeneric
	}
	err := p.plan(request, &plan)
	return plan, err
}

// Upstream finds the provider in request.Env and the user's own configuration. Nothing in the job's folder has a say.
func (p Profile) Upstream(request Request) (Upstream, error) {
	request.command = p.Command
	if p.upstream == nil {
		p.upstream = upstreamGeneric
	}
	return p.upstream(request)
}

// profiles is filled by each profile's own file.
var profiles []func() Profile

// All returns the profiles of the real agents, by name.
func All() []Profile {
	all := make([]Profile, len(profiles))
	for i, profile := range profiles {
		all[i] = profile()
	}
	slices.SortFunc(all, func(a, b Profile) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// ByName returns the profile of that exact name, which may be "generic".
func ByName(name string) (Profile, bool) {
	for _, profile := range append(All(), Generic()) {
		if profile.Name == name {
			return profile, true
		}
	}
	return Profile{}, false
}

// home is the user's home as the agent will see it.
func (r Request) home() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(r.getenv("HOME"), home)
}
