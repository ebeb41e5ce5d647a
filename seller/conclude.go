package seller

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/modelpin/modelpin/engine"
)

// conclude returns the receipt of a turn. All that has been seen since the job's last receipt goes into it.
func (s *Session) conclude(t turn) (Receipt, error) {
	r := s.runner
	var traffic *engine.Traffic
	if t.window != nil {
		t.window.End()
		traffic = new(t.window.Traffic())
	}
	if !t.Sent {
		return s.concludeUnprompted(t.err, t.Reported)
	}
	r.turnEnded()
	judged, verdict := t.bound.Judge(traffic)
	said := s.output.take()
	if verdict == nil {
		verdict = r.judgeUnprompted(r.lateFault())
	}

	s.mu.Lock()
	if t.mode != "" && t.mode == s.common.Requested.Mode { // the agent may have left that mode in an earlier turn
		s.common.Bound.Mode = cmp.Or(judged.Mode, s.common.Bound.Mode)
	}
	receipt := s.common
	s.reported = judged.Reported
	s.noteViolation(verdict)
	s.mu.Unlock()

	models := unreported{models: t.Reported}
	models.add(unreported{models: judged.Reported})
	receipt.addTurn(judged)
	receipt.addReports(models.models)
	said.addTo(&receipt)
	receipt.Timings = Timings{StartMS: between(r.receiptBegan(t.prompted), t.prompted), TurnMS: between(t.prompted, t.answered)}
	receipt.Timings.TotalMS = new(*receipt.Timings.StartMS + time.Since(t.prompted).Milliseconds())
	return r.finish(receipt, verdict, s.secrets)
}

// concludeUnprompted returns the receipt of a prompt that was not sent, or of a session that was refused, for the reason err.
func (s *Session) concludeUnprompted(err error, reported []string) (Receipt, error) {
	seen := unreported{models: reported}
	seen.add(s.takeUnreported())
	verdict := s.runner.judgeUnprompted(err)
	s.mu.Lock()
	receipt := s.common
	s.noteViolation(verdict)
	s.mu.Unlock()
	receipt.addReports(seen.models)
	receipt.Timings.TotalMS = between(s.runner.receiptBegan(time.Now()), time.Now())
	return s.runner.finish(receipt, verdict, s.secrets)
}

// noteViolation remembers a verdict after which the session takes no further prompt. s.mu is held.
func (s *Session) noteViolation(verdict error) {
	if s.violation == nil && verdict != nil && verdictOf(verdict).Outcome() == engine.Violated {
		s.violation = verdict
	}
}

// closingReceipt returns the receipt of all that is in no other. The job has been shut down.
func (r *Runner) closingReceipt() (Receipt, error) {
	r.mu.Lock()
	seen, sessions, latest, failure := r.leftover, slices.Clone(r.sessions), r.latest, r.failure
	r.mu.Unlock()
	receipt := r.blankReceipt()
	for _, s := range sessions {
		seen.add(s.takeUnreported())
		if r.agent != nil { // a guarded client has been told of each violation, and may have bound the session anew
			seen.add(unreported{violation: s.violation})
		}
	}
	if latest != nil {
		receipt = latest.common
		latest.output.take().addTo(&receipt)
	}
	receipt.addReports(seen.models)
	receipt.Timings.TotalMS = between(r.started, time.Now())
	if r.prompted { // before any turn, an agent's last frames can tell of no other model
		failure = cmp.Or(failure, r.lateFault())
	}
	verdict := r.judgeUnprompted(cmp.Or(seen.violation, failure))
	receipt.Closing = r.prompted || verdict == nil
	return r.finish(receipt, verdict, r.secrets)
}

// judgeUnprompted gives the verdict on the time outside a turn, which err, if not nil, cut short.
func (r *Runner) judgeUnprompted(err error) error {
	facts := engine.Turn{Unprompted: true, Err: err}
	r.mu.Lock()
	if r.outside != nil {
		facts.Gateway = new(r.outside.Traffic())
	}
	r.mu.Unlock()
	_, verdict := (*engine.Watch)(nil).Judge(facts)
	return verdict
}

// lateFault is what can go wrong after a turn's result: the agent's last frames cannot be read, or the reply cannot be written.
func (r *Runner) lateFault() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.lastFrames, r.host.failure())
}

// turnEnded starts the time outside a turn anew, so that no earlier request explains a later refusal.
func (r *Runner) turnEnded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.prompted = true; r.outside != nil {
		r.outside.End()
		r.outside = r.gateway.Watch()
	}
}

// receiptBegan returns the time from which a receipt's timings count: the job's start for its first receipt, else now.
func (r *Runner) receiptBegan(now time.Time) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timed {
		return now
	}
	r.timed = true
	return r.started
}

func between(from, to time.Time) *int64 { return new(to.Sub(from).Milliseconds()) }

// verdictOf returns err as a verdict. Only a host's own callback can have given an error that is none.
func verdictOf(err error) *engine.Error {
	if verdict, ok := errors.AsType[*engine.Error](err); ok || err == nil {
		return cmp.Or(verdict, &engine.Error{})
	}
	return &engine.Error{Code: engine.AgentError, Message: err.Error(), Err: err}
}
