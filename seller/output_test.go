package seller_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(text []byte) (int, error) { return f(text) }

func TestEventsComeInTheOrderOfTheWire(t *testing.T) {
	var events []string
	job := onBeta()
	job.OnEvent = func(event seller.Event) { events = append(events, string(event.Type)+" "+event.Text) }
	run(t.Context(), t, scripted.Script{
		Turn: steps{{Say: "one"}, {Update: `{"sessionUpdate":"tool_call","toolCallId":"t","title":"Read"}`},
			{Say: "two"}, {Update: `{"sessionUpdate":"notice","title":"Slow","description":"retrying"}`}},
		After: byMethod{"session/prompt": {{Say: "late"}}},
	}, job)
	equal(t, "events", []string{"starting generic", "session s1", "bound beta",
		"text one", "tool Read", "text two", "notice Slow: retrying", "text late"}, events)
}

func TestALongReplyIsDeliveredWholeAndKeptInPart(t *testing.T) {
	const kept = 4 << 20
	chunk := strings.Repeat("語", 1000) // the limit falls inside a character
	var output strings.Builder
	job := onBeta()
	job.Output = &output
	receipt, _ := run(t.Context(), t, scripted.Script{Turn: steps{{Say: chunk, Repeat: 1500}}}, job)
	whole := strings.Repeat(chunk, 1500)
	equal(t, "hashes", []string{sum(whole), sum(whole), sum(whole[:kept-kept%3])}, []string{sum(output.String()), receipt.TextSHA256, sum(receipt.Text)})
	equal(t, "truncated", true, receipt.TextTruncated)
}

func TestMemoryStaysFlatHoweverLongTheReply(t *testing.T) {
	job := onBeta()
	written := 0
	job.Output = writerFunc(func(text []byte) (int, error) {
		written += len(text)
		return len(text), nil
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	receipt, _ := run(t.Context(), t, scripted.Script{Turn: steps{{Fill: 32 << 10, Repeat: 2048}}}, job)
	runtime.ReadMemStats(&after)
	equal(t, "code", "", receipt.Code)
	equal(t, "written", 64<<20, written)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 24<<20 {
		t.Errorf("a reply of 64 MiB allocated %d MiB", allocated>>20)
	}
}

func TestAJobWhoseReplyCannotBeWrittenIsStopped(t *testing.T) {
	for name, turn := range map[string]steps{"in mid-turn": {hello, {AwaitCancel: true}}, "at its end": {hello}} {
		job := onBeta()
		job.Output = writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
		receipt, _ := run(t.Context(), t, scripted.Script{Turn: turn}, job)
		equal(t, name, engine.OutputFailed, receipt.Code)
	}
}

func TestACancelledJobDoesNotWaitForAStuckOutput(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := onBeta()
	job.Output = writerFunc(func(text []byte) (int, error) {
		cancel()
		<-t.Context().Done()
		return len(text), nil
	})
	receipt, _ := run(ctx, t, scripted.Script{Capabilities: "{}", Turn: steps{hello, {AwaitCancel: true}}}, job)
	equal(t, "code", engine.Signal, receipt.Code)
}

func TestNoKeyReachesTheOutputTheEventsTheLogOrTheReceipt(t *testing.T) {
	const key = "sk-made-up-0123456789"
	var output, events, log strings.Builder
	job := onBeta()
	job.Env, job.Output = []string{"PROVIDER_API_KEY=" + key}, &output
	job.OnEvent = func(event seller.Event) { events.WriteString(event.Text) }
	job.Logger = seller.NewLogger(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	receipt, _ := run(t.Context(), t, scripted.Script{Turn: steps{
		{Say: "it is " + key[:9]}, {Call: "_pause"}, {Say: key[9:]}, {Raw: "debug: " + key}, {Stderr: "bad key " + key},
		{Update: `{"sessionUpdate":"tool_call","toolCallId":"t","title":"echo ` + key + `"}`},
		{Fail: `{"code":-32603,"message":"` + key + `"}`},
	}}, job)
	for where, text := range map[string]string{"output": output.String(), "events": events.String(), "log": log.String(), "receipt": fmt.Sprint(receipt)} {
		expect.Contains(t, text, "[redacted]")
		equal(t, where+" holds the key", false, strings.Contains(text, key[9:]))
	}
}

func TestModelpinsOwnCredentialsAreKeptFromTheAgent(t *testing.T) {
	job := onBeta()
	job.Env = []string{"MODELPIN_CATALOG_KEY=a", "ACPSELLER_TOKEN=b", "COLOUR=red"}
	receipt, _ := run(t.Context(), t, scripted.Script{Turn: steps{{SayEnv: "MODELPIN_CATALOG_KEY"}, {SayEnv: "ACPSELLER_TOKEN"}, {SayEnv: "COLOUR"}}}, job)
	equal(t, "what the agent has", "MODELPIN_CATALOG_KEY=ACPSELLER_TOKEN=COLOUR=red", receipt.Text)
}
