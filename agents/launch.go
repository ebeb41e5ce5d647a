package agents

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/proc"
)

// tokenVariable holds the gateway's token for an agent whose settings name a variable.
const tokenVariable = "MODELPIN_GATEWAY_TOKEN"

// launch is a plan in the making: a profile reads the Request, and changes out.
type launch struct {
	Request
	via gateway.Endpoint // zero unless the job is enforced
	out driver.Command
}

func (l *launch) enforced() bool { return l.via.Origin != "" }

// distrusts reports whether the settings in the job's folder must be kept out.
func (l *launch) distrusts() bool { return l.Harden && !l.TrustJobSettings }

// getenv reads the user's environment, as it was before any setenv.
func (l *launch) getenv(name string) string { return proc.Getenv(l.Env, name) }

func (l *launch) setenv(name, value string) {
	l.unsetenv(name)
	l.out.Env = append(l.out.Env, name+"="+value)
}

func (l *launch) unsetenv(names ...string) {
	l.out.Env = slices.DeleteFunc(l.out.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// bypassProxy keeps requests for the gateway from the user's HTTP proxy, to which agents send even those for
// loopback, credentials included. Programs differ in which spelling they read, and take "*" only by itself.
func (l *launch) bypassProxy() {
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		hosts := cmp.Or(l.getenv(name), l.getenv("NO_PROXY"), l.getenv("no_proxy"))
		if hosts != "*" {
			hosts = strings.TrimPrefix(hosts+","+gateway.Host, ",")
		}
		l.setenv(name, hosts)
	}
}

// folder returns the folder that variable names, else the one at path in the user's home.
func (l *launch) folder(variable string, path ...string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(l.getenv(variable), filepath.Join(cmp.Or(l.getenv("HOME"), home), filepath.Join(path...)))
}

// writeScratch writes a file that lasts as long as the job, and returns its path.
func (l *launch) writeScratch(name string, text []byte) (string, error) {
	dir, err := "", errors.New("the request has no Scratch")
	if l.Scratch != nil {
		dir, err = l.Scratch()
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	return path, unwritable(err)
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return engine.Errorf(engine.JobInvalid, "the agent's settings for this job cannot be written, so it was not started: %w", err)
}

// unroutable refuses an enforced job whose requests would not reach the gateway.
func unroutable(cause, remedy string) error {
	return engine.Errorf(engine.UpstreamUnknown, "%s, so the gateway cannot stand in between and no agent was started; %s", cause, remedy)
}
