package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/node"
	"github.com/modelpin/modelpin/seller/offer"
)

// dbVariable keeps a database's password off the command line.
const dbVariable = "ACPSELLER_DB"

type serveFlags struct {
	node.Config // as the flags alone have it
	file, agent string
}

func newServeCommand() *cobra.Command {
	f := &serveFlags{Config: node.Defaults()}
	cmd := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND ARG...]",
		Short: "Take signed offers and awards over HTTP, and run each awarded job to one receipt",
		Long: `Serve until TERM or Ctrl-C; running jobs then have the grace period, which a second signal ends.
Clients must send $` + node.TokenVariable + `; with none set, the node listens only on loopback.
A flag outranks $` + dbVariable + `, which outranks the config file. With no agent named, it sells those that are installed.`,
		Example: `  acpseller serve --agent claude --sign-key seller.key
  acpseller serve --config seller.toml
  ACPSELLER_DB=postgres://seller@db.internal/jobs acpseller serve --config seller.toml --slots 8
  acpseller serve --agent cursor --enforce=false -- cursor-agent acp`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.settle(cmd, args)
			if err != nil {
				return err
			}
			key, err := cli.ReadKey(config.SignKey)
			if err != nil {
				return err
			}
			return cli.Failure(serve(cmd.Context(), config, key))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.file, "config", "", "read settings, agents and hooks from the TOML `FILE`")
	flags.StringVar(&f.agent, "agent", "", "sell the agent of this `NAME`, and give it the offers that name none")
	flags.StringVar(&f.DB, "db", f.DB, "a SQLite file, or a postgres:// URL that nodes share: `PATH|URL`")
	flags.StringVar(&f.Listen, "listen", f.Listen, "the `HOST:PORT` of the API")
	flags.IntVar(&f.Slots, "slots", f.Slots, "run at most `N` jobs at once")
	flags.StringVar(&f.SignKey, "sign-key", "", "be the seller whose key is in `FILE` (64 hex digits), and sign receipts")
	flags.StringVar(&f.WorkDir, "work-dir", "", "make each attempt's folder in `DIR` (default acpseller-jobs, beside a SQLite file)")
	flags.BoolVar(&f.Enforce, "enforce", f.Enforce, "send model requests through the gateway; --enforce=false turns it off")
	flags.TextVar(&f.Permissions.Permissions, "permissions", f.Permissions.Permissions, "which tools may run: `deny|read|all`")
	flags.DurationVar(&f.Grace.Duration, "grace", f.Grace.Duration, "how long running jobs have after TERM")
	flags.DurationVar(&f.StartTimeout.Duration, "start-timeout", f.StartTimeout.Duration, "how long an agent has for each step before the prompt")
	cli.CompleteWith(cmd, "agent", cli.ProfileNames())
	cli.CompleteWith(cmd, "permissions", []string{"deny", "read", "all"})
	return cmd
}

// settle lays the environment over the file, and the flags that were given over both.
func (f *serveFlags) settle(cmd *cobra.Command, command []string) (c node.Config, err error) {
	if len(command) > 0 && cmd.ArgsLenAtDash() != 0 {
		return c, errors.New(`serve takes no argument; put "--" before an agent's command`)
	}
	if c = node.Defaults(); f.file != "" {
		if c, err = node.LoadConfig(f.file); err != nil {
			return c, cli.InFlag("config", err)
		}
	}
	c.DB, c.Token = cmp.Or(os.Getenv(dbVariable), c.DB), token()
	for name, set := range map[string]func(){
		"db": func() { c.DB = f.DB }, "listen": func() { c.Listen = f.Listen }, "slots": func() { c.Slots = f.Slots },
		"sign-key": func() { c.SignKey = f.SignKey }, "work-dir": func() { c.WorkDir = f.WorkDir },
		"enforce": func() { c.Enforce = f.Enforce }, "permissions": func() { c.Permissions = f.Permissions },
		"grace": func() { c.Grace = f.Grace }, "start-timeout": func() { c.StartTimeout = f.StartTimeout },
	} {
		if cmd.Flags().Changed(name) {
			set()
		}
	}
	if f.agent != "" || len(command) > 0 {
		c.Prefer(cmp.Or(f.agent, agents.Generic().Name), command)
	}
	err = c.Check()
	return c, err
}

func serve(ctx context.Context, config node.Config, key *offer.Key) error {
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log that nobody reads is no reason to drop jobs
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	hurry, cut := context.WithCancel(ctx)
	defer cut()
	ctx, drain := context.WithCancel(ctx)
	defer drain()
	go func() {
		<-signals
		drain()
		<-signals
		cut()
	}()
	n, err := node.Open(ctx, config, key, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}
	return errors.Join(n.Serve(ctx, hurry, listener), n.Close())
}
