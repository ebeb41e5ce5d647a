package seller_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller"
)

func residentKiB(t *testing.T) (size int) {
	status, err := os.ReadFile("/proc/self/status")
	expect.NoError(t, err)
	_, rest, _ := bytes.Cut(status, []byte("VmRSS:"))
	_, err = fmt.Sscan(string(rest), &size)
	expect.NoError(t, err)
	return size
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	expect.NoError(t, err)
	return len(open)
}

func TestAThousandJobsAtOnceAreSmallAndLeaveNothing(t *testing.T) {
	build, _ := debug.ReadBuildInfo()
	raced := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	jobs := 1000
	if raced { // which multiplies the memory of the host and of every agent
		jobs = 50
	}
	job := onBeta()
	job.Agent = agents.Generic(scripted.Command(scripted.Script{Turn: steps{hello, {Update: `{"sessionUpdate":"tool_call","toolCallId":"t"}`}}})...)
	_, err := seller.Run(t.Context(), job) // the runtime opens its poller once
	expect.NoError(t, err)
	debug.FreeOSMemory()
	goroutines, open, resident := goleak.IgnoreCurrent(), descriptors(t), residentKiB(t)

	var inMidTurn, ended sync.WaitGroup
	release := make(chan struct{})
	for range jobs {
		inMidTurn.Add(1)
		arrive, job := sync.OnceFunc(inMidTurn.Done), job
		job.OnEvent = func(event seller.Event) {
			if event.Type == seller.EventTool {
				arrive()
				<-release
			}
		}
		ended.Go(func() {
			defer arrive()
			if receipt, err := seller.Run(t.Context(), job); err != nil || receipt.Text != "hello" {
				t.Errorf("a job ended with %q and %v", receipt.Text, err)
			}
		})
	}
	inMidTurn.Wait()
	each := (residentKiB(t) - resident) / jobs
	close(release)
	ended.Wait()

	t.Logf("%d jobs at once: %d KiB resident each", jobs, each)
	if each >= 256 && !raced {
		t.Error("a job may take less than 256 KiB")
	}
	goleak.VerifyNone(t, goroutines)
	equal(t, "open descriptors", open, descriptors(t))
}
