package node

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/userfile"
)

const (
	configVersion = 1
	maxConfig     = 1 << 20
)

// Config is a node's settings, as its TOML file has them. Start from Defaults.
type Config struct {
	Version int    `toml:"version"`
	DB      string `toml:"db"`
	Listen  string `toml:"listen"`
	Slots   int    `toml:"slots"`
	SignKey string `toml:"sign_key"` // a file
	WorkDir string `toml:"work_dir"`

	Enforce      bool     `toml:"enforce"`
	Permissions  Policy   `toml:"permissions"`
	Grace        Duration `toml:"grace"`
	StartTimeout Duration `toml:"start_timeout"`

	// The zero value of each limit means that there is none.
	Sandbox        bool   `toml:"sandbox"`
	BudgetUSD      USD    `toml:"budget_usd"`
	USDPerSat      USD    `toml:"usd_per_sat"`
	DailyBudgetUSD USD    `toml:"daily_budget_usd"`
	MaxQueued      *int   `toml:"max_queued"`
	MaxJobTime     Period `toml:"max_job_time"`
	Keep           Period `toml:"keep"`

	Before []string `toml:"before"`
	After  []string `toml:"after"`
	Agents []Agent  `toml:"agents"` // the first runs the offers that name none

	Token string `toml:"-"`
}

// Defaults returns the settings of a node that has no file and no flags.
func Defaults() Config {
	return Config{
		Version: configVersion, DB: "acpseller.db", Listen: "127.0.0.1:7340", Slots: 3,
		Enforce: true, Permissions: Policy{driver.PermitAll}, Grace: Duration{30 * time.Second}, StartTimeout: Duration{2 * time.Minute},
	}
}

// LoadConfig reads a file over the defaults. Its relative paths start at its own folder.
func LoadConfig(path string) (Config, error) {
	data, err := userfile.Read(path, maxConfig)
	if err != nil {
		return Config{}, err
	}
	if len(bytes.TrimSpace(data)) == 0 { // the defaults have no launcher and no key
		return Config{}, fmt.Errorf("%s is empty; to run on the defaults, name no file", path)
	}
	c := Defaults()
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&c); err != nil {
		return Config{}, locate(path, string(data), err)
	}
	if c.Version != configVersion {
		return Config{}, fmt.Errorf("%s is of version %d, and this release knows version %d", path, c.Version, configVersion)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	c.anchor(dir)
	return c, err
}

// locate names the line of a fault. It does not quote the line, which may hold a password.
func locate(path, text string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s, line %d: %q is not a setting; check its spelling, and that general settings come before the first [[agents]]",
			path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		if strings.ContainsAny(strings.Split(text+"\n", "\n")[line-1], "\u00a0\u2018\u2019\u201c\u201d") {
			err = fmt.Errorf("%w; the line has a no-break space or a curly quote, as pasted text may", err)
		}
		return fmt.Errorf("%s, line %d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (c *Config) anchor(dir string) {
	paths := []*string{&c.SignKey, &c.WorkDir}
	if !strings.Contains(c.DB, "://") {
		paths = append(paths, &c.DB)
	}
	commands := [][]string{c.Before, c.After}
	for _, agent := range c.Agents {
		commands = append(commands, agent.Launcher, agent.Command)
	}
	for _, command := range commands {
		if len(command) > 0 && filepath.Base(command[0]) != command[0] { // a bare name is for PATH
			paths = append(paths, &command[0])
		}
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
}

// Prefer makes the named agent the one for offers that name none, and adds it if need be.
// A command replaces its own; under a name that no profile has, it gets the generic profile.
func (c *Config) Prefer(name string, command []string) {
	agent := Agent{Name: name}
	if i := slices.IndexFunc(c.Agents, func(a Agent) bool { return a.Name == name }); i >= 0 {
		agent = c.Agents[i]
		c.Agents = slices.Delete(c.Agents, i, i+1)
	}
	if len(command) > 0 {
		agent.Command = command
		if _, known := agents.Lookup(name); !known && agent.Profile == "" && agent.ProfileFile == "" {
			agent.Profile = "generic"
		}
	}
	c.Agents = slices.Insert(c.Agents, 0, agent)
}

// Check finds the faults that need no database and no port to find, and fills in what follows from the rest.
func (c *Config) Check() (err error) {
	switch {
	case c.DB == "":
		return errors.New("db is empty; give a file's path or a postgres:// URL")
	case c.Slots < 1 || c.Slots > store.MaxSlots:
		return fmt.Errorf("slots is %d, and must be from 1 to %d", c.Slots, store.MaxSlots)
	case c.Grace.Duration < 0 || c.StartTimeout.Duration <= 0:
		return errors.New("grace must not be negative, and start_timeout must be positive")
	}
	if c.WorkDir == "" {
		if c.WorkDir = "acpseller-jobs"; !strings.Contains(c.DB, "://") {
			c.WorkDir = filepath.Join(filepath.Dir(c.DB), c.WorkDir)
		}
	}
	if c.WorkDir, err = filepath.Abs(c.WorkDir); err != nil {
		return err
	}
	return errors.Join(checkAddress(c.Listen, c.Token), c.checkAgents(), checkCommand("before", c.Before), checkCommand("after", c.After))
}
