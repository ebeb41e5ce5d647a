package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/internal/mcpconfig"
	"github.com/modelpin/modelpin/internal/userfile"
	"github.com/modelpin/modelpin/seller"
)

const maxMCPConfig = 1 << 20

// jobFlags are the flags that run, probe and guard share. Most go straight into job.
type jobFlags struct {
	job                       seller.Job
	agent, catalog, mcpConfig string
	command                   []string
	timeout                   time.Duration
	verbose                   bool
}

func (f *jobFlags) add(cmd *cobra.Command) {
	flags, j := cmd.Flags(), &f.job
	flags.SortFlags = false
	flags.StringVar(&f.agent, "agent", "", "the profile's `NAME`: "+strings.Join(cli.ProfileNames(), ", ")+"; a COMMAND alone gets generic")
	flags.StringVar(&j.Model, "model", "", "the model's exact `ID`")
	flags.StringVar(&j.Effort, "effort", "", "the reasoning effort, as a `LEVEL` that the agent offers")
	flags.StringVar(&j.Mode, "mode", "", "the session's `MODE`")
	flags.StringVar(&j.ConfigID, "config-id", "", "the `ID` of the option that selects the model, where that cannot be told")
	flags.StringVar(&j.Dir, "cwd", "", "the `DIR` that the agent works in (default: this one)")
	flags.StringArrayVar(&j.Env, "env", nil, "add `NAME=VALUE` to the agent's environment; repeatable")
	flags.BoolVar(&j.TrustJobSettings, "trust-job-settings", false, "let the agent load settings from the job's folder, which can change its model")
	flags.DurationVar(&j.StartTimeout, "start-timeout", 2*time.Minute, "the limit on each step before the prompt")
	flags.BoolVar(&j.Enforce, "enforce", false, "send model requests through a gateway that blocks other models and holds the key")
	flags.StringVar(&j.Upstream, "upstream", "", "the provider's base `URL` for --enforce (default: as your own settings have it)")
	flags.StringVar(&j.WireModel, "wire-model", "", "the model's `ID` at the provider, where that differs")
	flags.Var((*idList)(&j.OtherWireModels), "allow-model", "a further wire `ID` that the agent may use; repeatable")
	flags.Var((*idList)(&j.ServedAs), "served-as", "a further `ID` under which the provider may answer; repeatable")
	flags.StringVar(&f.catalog, "catalog", "", "a model broker's catalog, as a `URL|FILE`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log to stderr, also what the agent prints between frames")
	cli.CompleteWith(cmd, "agent", cli.ProfileNames())
}

// addSession adds the flags of the commands that open the session themselves.
func (f *jobFlags) addSession(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.mcpConfig, "mcp-config", "", "a JSON `FILE` of MCP servers for the session")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "the limit on the whole job (default: none)")
}

// finish checks the flags, reads the files that they name, and returns the arguments before "--".
func (f *jobFlags) finish(cmd *cobra.Command, args []string) ([]string, error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		if args, f.command = args[:dash], args[dash:]; len(f.command) == 0 {
			return nil, errors.New(`no agent's command follows "--"`)
		}
	}
	if err := cmp.Or(f.check(), refuseOverwrites(cmd.Flags())); err != nil {
		return nil, err
	}
	if f.timeout > 0 {
		f.job.Deadline = time.Now().Add(f.timeout)
	}
	level := slog.LevelWarn
	if f.verbose {
		level = slog.LevelDebug
	}
	f.job.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if f.catalog != "" {
		f.job.Catalog = broker.NewCatalog(f.catalog, broker.CatalogOptions{})
	}
	if f.mcpConfig == "" {
		return args, nil
	}
	data, err := userfile.Read(f.mcpConfig, maxMCPConfig)
	if err == nil {
		f.job.MCPServers, err = mcpconfig.Parse(data)
	}
	return args, cli.InFlag("mcp-config", err)
}

func (f *jobFlags) check() error {
	j := f.job
	if _, ok := agents.ByName(f.agent); f.agent != "" && !ok {
		return fmt.Errorf("no profile is named %q; the profiles are %s, and any other agent runs as: -- COMMAND",
			f.agent, strings.Join(cli.ProfileNames(), ", "))
	}
	for i, entry := range j.Env {
		if name, _, ok := strings.Cut(entry, "="); !ok || name == "" {
			return fmt.Errorf("--env number %d is not NAME=VALUE", i+1) // it may be a key, so it is not shown
		}
	}
	if info, err := os.Stat(j.Dir); j.Dir != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--cwd %q is not a folder", j.Dir)
	}
	if j.StartTimeout <= 0 || f.timeout < 0 {
		return errors.New("a timeout must be more than zero")
	}
	if j.Upstream == "" {
		return nil
	}
	if !j.Enforce {
		return errors.New("--upstream is where the gateway sends requests, so it needs --enforce")
	}
	_, err := gateway.ParseUpstream(j.Upstream)
	return cli.InFlag("upstream", err)
}

// profile returns the profile of that name, with the user's command in place of its own.
func (f *jobFlags) profile(name string) (agents.Profile, bool) {
	profile, ok := agents.ByName(name)
	if f.command != nil {
		profile.Command, profile.Install = f.command, ""
	}
	return profile, ok && len(profile.Command) > 0
}

// chooseAgent sets the job's agent from --agent and the command.
func (f *jobFlags) chooseAgent() error {
	var ok bool
	if f.job.Agent, ok = f.profile(cmp.Or(f.agent, "generic")); !ok {
		return errNoAgent
	}
	return nil
}

var errNoAgent = errors.New(`name the agent with --agent, or give its command after "--"; 'acpprobe agents' lists the profiles`)

// spec is the part of the job that shapes the agent's process.
func (f *jobFlags) spec() job.Spec {
	j := f.job
	return job.Spec{
		Agent: j.Agent, Model: j.Model, Dir: j.Dir, Env: j.Env, MCPServers: j.MCPServers, TrustJobSettings: j.TrustJobSettings,
		StartTimeout: j.StartTimeout, Enforce: j.Enforce, Upstream: j.Upstream, WireModel: j.WireModel,
		AllowModels: j.OtherWireModels, ServedAs: j.ServedAs, Catalog: j.Catalog, Logger: j.Logger,
	}
}
