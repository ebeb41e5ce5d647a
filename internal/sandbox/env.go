package sandbox

import (
	"slices"
	"strings"
)

// divider stands between the host's variables and those that are meant for the task. Comparing the environment before
// and after planning would not do: it would lose a variable that the profile sets to the value that the host has too.
const divider = "MODELPIN_SANDBOX=1"

// PlanEnv returns the environment on which to plan a sandboxed job's profile. The profile can read all the host's
// variables, but of those the task gets only PATH and the locale and terminal settings. It also gets the job's
// variables, and any that the profile appends.
func PlanEnv(host, job []string) []string {
	host = slices.DeleteFunc(slices.Clone(host), func(entry string) bool { return entry == divider })
	return slices.Concat(host, []string{divider}, job)
}

// taskEnv returns the task's whole environment, given a planned one. Each name is in it once.
func taskEnv(planned []string) []string {
	var env []string
	meant := false
	for _, entry := range planned {
		if meant = meant || entry == divider; meant || inherited(entry) {
			env = append(env, entry)
		}
	}
	const proxy, direct = "http://" + proxyAddress, "localhost,127.0.0.1,::1"
	return lastOfEach(slices.Concat(
		[]string{"PATH=/usr/local/bin:/usr/bin:/bin", "USER=" + userName, "LOGNAME=" + userName},
		env,
		// Any other value of these would name something that the sandbox does not have.
		[]string{"HOME=" + Home, "TMPDIR=/tmp", "HTTPS_PROXY=" + proxy, "https_proxy=" + proxy,
			"HTTP_PROXY=" + proxy, "http_proxy=" + proxy, "NO_PROXY=" + direct, "no_proxy=" + direct},
	))
}

func inherited(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.Contains([]string{
		"PATH", "TZ", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE",
		"LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	}, name)
}

func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}
