package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/offer"
)

// Agent is a preset: an agent under the name by which buyers ask for it.
type Agent struct {
	Name     string            `toml:"name"`
	Profile  string            `toml:"profile"` // the default is Name
	Command  []string          `toml:"command"` // the default is the profile's
	Launcher []string          `toml:"launcher"`
	Env      map[string]string `toml:"env"`
	Upstream string            `toml:"upstream"`
	Models   []string          `toml:"models"` // nil allows all that it offers
	Wire     map[string]Wire   `toml:"wire"`   // by the model that an offer names
}

// Wire is how a model is spelled at the provider; see seller.Job.
type Wire struct {
	ID       string   `toml:"id"`
	Allow    []string `toml:"allow"`
	ServedAs []string `toml:"served_as"`
}

func (a Agent) profile() (agents.Profile, bool) {
	profile, ok := agents.ByName(cmp.Or(a.Profile, a.Name))
	if len(a.Command) > 0 {
		profile.Command = a.Command
	}
	return profile, ok
}

// checkAgents gives a node that names no agent those that are installed.
func (c *Config) checkAgents() error {
	if len(c.Agents) == 0 {
		for _, profile := range agents.All() {
			if checkCommand(profile.Name, profile.Command) == nil {
				c.Agents = append(c.Agents, Agent{Name: profile.Name})
			}
		}
	}
	if len(c.Agents) == 0 {
		return fmt.Errorf("no agent is installed, so there is nothing to sell; install one (%s), or give its command after --", agents.Claude().Install)
	}
	for i, agent := range c.Agents {
		err := agent.check()
		if slices.ContainsFunc(c.Agents[:i], func(other Agent) bool { return other.Name == agent.Name }) {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return fmt.Errorf("agent %q: %w", agent.Name, err)
		}
	}
	return nil
}

func (a Agent) check() error {
	profile, known := a.profile()
	switch {
	case a.Name == "" || a.Name == "any" || a.Name != strings.ToLower(strings.TrimSpace(a.Name)):
		return errors.New(`no offer could ask for it; give it a name in lower case other than "any"`)
	case !known:
		return fmt.Errorf(`there is no profile %q; set profile to one that "acpprobe agents" lists, or to "generic" with a command`, cmp.Or(a.Profile, a.Name))
	case len(profile.Command) == 0:
		return errors.New("the generic profile needs a command")
	case a.Models != nil && len(a.Models) == 0:
		return errors.New("models is empty; list some, or leave it out to allow all")
	}
	for _, model := range slices.Concat(a.Models, slices.Collect(maps.Keys(a.Wire))) {
		if model == "" || model != strings.TrimSpace(model) {
			return fmt.Errorf("no offer could name the model %q, since an offer's is trimmed", model)
		}
	}
	if _, err := gateway.ParseUpstream(a.Upstream); a.Upstream != "" && err != nil {
		return fmt.Errorf("upstream: %w", err)
	}
	if len(a.Launcher) > 0 { // which may have a PATH and files of its own
		return checkCommand("launcher", a.Launcher, a.env()...)
	}
	err := checkCommand("command", profile.Command, a.env()...)
	if err != nil && profile.Install != "" {
		return fmt.Errorf("%w; install it with: %s", err, profile.Install)
	}
	return err
}

func checkCommand(setting string, command []string, env ...string) error {
	if len(command) == 0 {
		return nil
	}
	if _, err := proc.LookPath(command[0], append(os.Environ(), env...)); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}

func (a Agent) env() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = append(env, name+"="+a.Env[name])
	}
	return env
}

// job returns what o asks for, with the name of its preset. Scratch is for the settings that some
// profiles hand their agent in files, so a sandbox has to show it as well as dir.
func (n *Node) job(o offer.Offer, dir, scratch string) (j seller.Job, name string, err error) {
	var agent Agent
	j, err = o.Job(func(name string) (agents.Profile, bool) {
		i := slices.IndexFunc(n.config.Agents, func(a Agent) bool { return a.Name == name })
		if i < 0 {
			return agents.Profile{}, false
		}
		agent = n.config.Agents[i]
		return agent.profile()
	}, n.config.Agents[0].Name)
	if err != nil {
		return j, "", err
	}
	launcher := slices.Clone(agent.Launcher)
	for i := range launcher {
		launcher[i] = strings.NewReplacer("{dir}", dir, "{scratch}", scratch).Replace(launcher[i])
	}
	j.Agent.Command = append(launcher, j.Agent.Command...)
	j.Dir, j.Env, j.AllowedModels = dir, agent.env(), agent.Models
	if os.Getenv("PGPASSWORD") != "" { // it opens our database
		j.Env = slices.Insert(j.Env, 0, "PGPASSWORD=")
	}
	j.Permissions, j.StartTimeout = n.config.Permissions.Permissions, n.config.StartTimeout.Duration
	wire := agent.Wire[o.Model]
	j.Enforce, j.Upstream, j.WireModel, j.OtherWireModels, j.ServedAs = n.config.Enforce, agent.Upstream, wire.ID, wire.Allow, wire.ServedAs
	j.Logger = seller.NewLogger(newQuiet(n.logger.With("job", short(o.ID))))
	return j, agent.Name, nil
}
