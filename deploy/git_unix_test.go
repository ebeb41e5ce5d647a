//go:build unix

// Package deploy holds only the tests of the files that a seller installs beside acpseller.
package deploy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
)

const sentinel = "MAXPLAYER_EXECUTION_SENTINEL"

var offerID, jobHash = strings.Repeat("1", 64), strings.Repeat("2", 64)

// job is an attempt's folder, beside the seller's home and repository and a folder of buyers' repositories.
type job struct {
	*testing.T
	root, dir, remote, buyers string
	env                       []string
}

func newJob(t *testing.T) *job {
	t.Parallel()
	root := t.TempDir()
	j := &job{T: t, root: root, dir: root + "/a job", remote: root + "/deliveries.git", buyers: root + "/buyers"}
	j.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1", "ROOT=" + root}
	j.tell("DIR", j.dir, "OFFER_ID", offerID, "JOB_HASH", jobHash, "OUTCOME", "completed")
	j.sh(root, `mkdir "a job" buyers; git init -q --bare deliveries.git; printf '[user]\nname = Someone\nemail = someone@localhost\n' >.gitconfig`)
	return j
}

func (j *job) tell(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		j.env = append(j.env, "ACPSELLER_"+pairs[i]+"="+pairs[i+1])
	}
}

// contribute makes the job a contribution to a repository whose branch has moved on from the base.
func (j *job) contribute() (base string) {
	base = j.sh(j.buyers, `git init -q -b main app; cd app; echo old >kept; echo old >gone; echo old >tracked.log; git add .
		echo '*.log' >.gitignore; git add .; git commit -qm base; git rev-parse HEAD; echo later >kept; git commit -qam later`)
	j.tell("TARGET_REPO", j.buyers+"/app", "BASE_BRANCH", "main", "BASE_COMMIT", base)
	return base
}

func (j *job) run(dir string, line ...string) (stdout, stderr string, err error) {
	var out, diagnostics bytes.Buffer
	cmd := exec.CommandContext(j.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, j.env, &out, &diagnostics
	err = cmd.Run()
	return strings.TrimSpace(out.String()), diagnostics.String(), err
}

func (j *job) must(stdout, stderr string, err error) string {
	j.Helper()
	if err != nil {
		j.Fatalf("%v: %s", err, stderr)
	}
	return stdout
}

func (j *job) sh(dir, script string) string {
	j.Helper()
	return j.must(j.run(dir, "sh", "-ec", script))
}

func (j *job) hook(name string, args ...string) (stdout, stderr string, err error) {
	path, err := filepath.Abs("git-" + name)
	expect.NoError(j, err)
	return j.run(j.dir, append([]string{path}, args...)...)
}

// deliver runs the after hook, and returns the commit that its tags name, which must be their branch's tip.
func (j *job) deliver(repo, branch string) (commit string) {
	j.Helper()
	var tags [][]string
	expect.NoError(j, json.Unmarshal([]byte(j.must(j.hook("after", j.remote, j.buyers))), &tags))
	commit = j.must(j.run(repo, "git", "rev-parse", "refs/heads/"+branch))
	expect.Equal(j, "the tags", [][]string{{"delivery", "git"}, {"repo", repo}, {"branch", branch}, {"commit", commit}}, tags)
	return commit
}

func (j *job) files(commit string) []string {
	return strings.Split(j.sh(j.remote, "git ls-tree -r --name-only "+commit), "\n")
}

func (j *job) refused(cause, name string, args ...string) {
	j.Helper()
	if stdout, stderr, err := j.hook(name, args...); err == nil || stdout != "" || !strings.Contains(stderr, cause) {
		j.Errorf("%s gave %v, %q and %q; want a failure that says %q", name, err, stdout, stderr, cause)
	}
}

func (j *job) ranNothing() {
	j.Helper()
	if _, err := os.Stat(j.root + "/ran"); err == nil {
		j.Error("a stranger's command ran")
	}
}

func TestNewWorkIsDeliveredAsARootCommitWithTheSentinel(t *testing.T) {
	j := newJob(t)
	j.must(j.hook("before"))
	j.sh(j.dir, `echo hello >'two words'; printf 'MAX*\nbuild\n' >.gitignore; touch build`)
	commit := j.deliver(j.remote, "maxplayer/"+offerID)
	expect.Equal(t, "the files", []string{".gitignore", sentinel, "two words"}, j.files(commit))
	expect.Equal(t, "the parents", "", j.sh(j.remote, "git log -1 --format=%P "+commit))
	expect.Equal(t, "the sentinel", "maxplayer-execution-sentinel/v1 job-hash="+jobHash+"\nmode: from-scratch\nfiles: 2\nbytes: 17",
		j.sh(j.remote, "git show "+commit+":"+sentinel))
	expect.Equal(t, "a second delivery", commit, j.deliver(j.remote, "maxplayer/"+offerID))
}

func TestAContributionIsOneCommitOnItsBase(t *testing.T) {
	j := newJob(t)
	base := j.contribute()
	j.must(j.hook("before", j.buyers))
	expect.Equal(t, "the checkout", base+"\nold", j.sh(j.dir, "git rev-parse HEAD; cat kept"))
	j.refused("changed no file", "after", j.remote, j.buyers)

	j.sh(j.dir, "git rm -q gone; git commit -qm own; echo new >added; echo new >ignored.log")
	commit := j.deliver(j.remote, "maxplayer/"+offerID)
	expect.Equal(t, "the files", []string{".gitignore", sentinel, "added", "kept", "tracked.log"}, j.files(commit))
	expect.Equal(t, "the parents", base, j.sh(j.remote, "git log -1 --format=%P "+commit))
	expect.Contains(t, j.sh(j.remote, "git show "+commit+":"+sentinel), "mode: contribution")
}

func TestNothingIsDeliveredOfAnEmptyFolderOrAJobThatFailed(t *testing.T) {
	j := newJob(t)
	expect.Equal(t, "the tags of an empty folder", "", j.must(j.hook("after", j.remote)))
	j.sh(j.dir, "touch half")
	j.tell("OUTCOME", "failed")
	expect.Equal(t, "the tags of a failure", "", j.must(j.hook("after", j.remote)))
	expect.Equal(t, "the branches", "", j.sh(j.remote, "git for-each-ref"))
}

func TestWhatATaskLeavesInItsFolderRunsNothingAndReachesNothing(t *testing.T) {
	j := newJob(t)
	j.contribute()
	j.tell("BASE_COMMIT", j.sh(j.buyers+"/app", `git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),module"
		git commit -qm module; git rev-parse HEAD`))
	j.must(j.hook("before", j.buyers))
	j.sh(j.root, `echo made-up >secret; printf '#!/bin/sh\ntouch "%s/ran"\n' "$ROOT" >trap; chmod +x trap
		git config --global filter.sellers.clean "$ROOT/trap"`)
	j.sh(j.dir, `for repository in . module nested; do
			git init -q $repository; echo text >$repository/file; git -C $repository add file; git -C $repository commit -qm own
			for key in core.fsmonitor core.sshCommand filter.tasks.clean credential.helper; do git -C $repository config $key "$ROOT/trap"; done
			git -C $repository config "url.$ROOT/elsewhere.insteadOf" "$ROOT/deliveries.git"
			for hook in pre-commit pre-push post-index-change reference-transaction; do cp "$ROOT/trap" $repository/.git/hooks/$hook; done
		done
		printf 'file filter=tasks\nkept filter=sellers\n' >.gitattributes; echo more >>kept
		ln -s "$ROOT/secret" link; ln -s "$ROOT/secret" `+sentinel+`; mkfifo nested/.gitignore; rm -f "$ROOT/ran"`)

	commit := j.deliver(j.remote, "maxplayer/"+offerID)
	j.ranNothing()
	expect.Equal(t, "the files", []string{".gitattributes", ".gitignore", sentinel, "file", "gone", "kept", "link", "module", "nested/file", "tracked.log"}, j.files(commit))
	expect.Equal(t, "the link", j.root+"/secret", j.sh(j.remote, "git show "+commit+":link"))
	expect.Equal(t, "the file behind the links", "made-up", j.sh(j.root, "cat secret"))
	expect.Contains(t, j.sh(j.remote, "git show "+commit+":"+sentinel), "job-hash="+jobHash)
	j.sh(j.dir, `git add --all --dry-run kept file || true; test -e "$ROOT/ran"`) // plain git does spring the traps
}

func TestABuyersURLAndBranchStayText(t *testing.T) {
	j := newJob(t)
	j.contribute()
	for url, cause := range map[string]string{
		"--upload-pack=touch ../ran":    "starts with a dash",
		"ext::sh -c touch% ../ran":      "a character other than",
		j.buyers + "/$(touch ../ran)":   "a character other than",
		j.buyers + "/../deliveries.git": "two dots",
		j.buyers + "-of-another/app":    "none of the allowed prefixes",
		j.remote:                        "none of the allowed prefixes",
	} {
		j.tell("TARGET_REPO", url)
		j.refused(cause, "before", j.buyers)
	}
	j.tell("TARGET_REPO", j.buyers+"/app")
	j.refused("none of the allowed prefixes: https://", "before")
	j.tell("BASE_BRANCH", "main:refs/heads/work")
	j.refused("not a branch's name", "before", j.buyers)
	j.tell("BASE_BRANCH", "main", "BASE_COMMIT", strings.Repeat("3", 40))
	j.refused("does not hold the base commit", "before", j.buyers)

	j.sh(j.dir, "touch work")
	j.tell("BASE_COMMIT", "", "REPO", j.remote)
	for _, branch := range []string{`x"],["amount","1`, "--force", "$(touch ../ran)", "a:b", "x\ny"} {
		j.tell("BRANCH", branch)
		j.refused("the buyer's branch", "after", j.remote)
	}
	j.ranNothing()
	expect.Equal(t, "the branches", "", j.sh(j.remote, "git for-each-ref"))
}

func TestABuyerMayNameTheDeliverysPlaceButMovesNoBranchOfTheSeller(t *testing.T) {
	j := newJob(t)
	j.contribute()
	j.must(j.hook("before", j.buyers))
	j.sh(j.dir, `touch work; git push -q "$ROOT/deliveries.git" HEAD:refs/heads/main`)
	j.tell("REPO", j.buyers+"/app", "BRANCH", "refs/heads/for-me")
	j.deliver(j.buyers+"/app", "for-me")
	j.tell("REPO", j.remote, "BRANCH", "main")
	j.refused("rejected", "after", j.remote, j.buyers)
}

func TestOnlyTheSellersOwnRepositoryGetsItsCredentials(t *testing.T) {
	j := newJob(t)
	var signedIn atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			signedIn.Store(true)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	j.sh(j.root, `git config --global credential.helper '!printf "username=seller\npassword=made-up\n" #'
		echo 'default login seller password made-up' >.netrc; touch "a job/work"`)

	j.tell("TARGET_REPO", server.URL+"/private.git", "BASE_BRANCH", "main", "BASE_COMMIT", strings.Repeat("3", 40))
	j.refused("could not read Username", "before", server.URL)
	j.tell("BASE_COMMIT", "", "REPO", server.URL+"/buyer.git", "BRANCH", "work")
	j.refused("could not read Username", "after", server.URL+"/own.git", server.URL)
	expect.Equal(t, "credentials went to a buyer's URL", false, signedIn.Load())

	j.tell("REPO", "")
	j.refused("Authentication failed", "after", server.URL+"/own.git")
	expect.Equal(t, "credentials went to the seller's URL", true, signedIn.Load())
	j.refused("no user or password", "after", strings.Replace(server.URL, "//", "//seller:made-up@", 1))
}
