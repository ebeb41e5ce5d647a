package store

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
)

// State is how far a job has come.
type State string

// The states, in order. A job goes back from Running to Queued for another attempt.
const (
	Offered State = "offered"
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
)

// UnmarshalText accepts the states' names.
func (s *State) UnmarshalText(text []byte) error {
	if !slices.Contains([]State{Offered, Queued, Running, Done}, State(text)) {
		return fmt.Errorf("state %.80q is none of offered, queued, running and done", text)
	}
	*s = State(text)
	return nil
}

// Verdict is how a job or an attempt ended.
type Verdict struct {
	Outcome engine.Outcome `json:"outcome,omitempty"`
	Code    engine.Code    `json:"code,omitempty"`
}

// Terms are who asks for a job, for how much and by when.
type Terms struct {
	Buyer    string    `json:"buyer,omitempty"`
	Amount   uint64    `json:"amount"` // in satoshis
	Deadline time.Time `json:"deadline,omitzero"`
}

// Summary is a job as a list shows it. Its JSON is the API's, as is that of the types below.
type Summary struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	Terms
	Attempts int `json:"attempts"`
	// AttemptsUsed leaves out those that an outage or an orderly stop ended.
	AttemptsUsed int  `json:"attempts_used"`
	Cancelled    bool `json:"cancel_requested,omitzero"`
	Verdict
	SpendUSD  *float64  `json:"spend_usd,omitempty"` // of all attempts; nil where none has a figure
	OfferedAt time.Time `json:"offered_at"`
	AwardedAt time.Time `json:"awarded_at,omitzero"`
	DoneAt    time.Time `json:"done_at,omitzero"`
}

// Job is a job with its attempts and, once it is done, its answer.
type Job struct {
	Summary
	History []Attempt `json:"history"`
	Answer
}

// Answer is a job's one receipt, and the event for the buyer. There is no event if the stored offer
// no longer verifies.
type Answer struct {
	Receipt jsontext.Value `json:"receipt,omitzero"`
	Reply   jsontext.Value `json:"reply,omitzero"`
}

// Attempt is one run of a job.
type Attempt struct {
	Number    int       `json:"attempt"`
	Node      string    `json:"node"`
	Dir       string    `json:"dir"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Verdict
	Excused bool `json:"excused,omitzero"` // it does not count against the job
	Account
}

// Account is what an attempt used, and why it fell short. The message is for the seller alone.
type Account struct {
	Reason     string       `json:"reason,omitempty"`
	Message    string       `json:"message,omitempty"`
	PromptSent bool         `json:"prompt_sent,omitzero"`
	Usage      seller.Usage `json:"usage,omitzero"`
	Spend      seller.Spend `json:"spend,omitzero"`
}

// Event is a step in an attempt's progress.
type Event struct {
	Seq     int64  `json:"-"`
	Attempt int    `json:"attempt"`
	Type    string `json:"type"`
	Text    string `json:"text,omitempty"`
	Detail
}

// Detail is the rest of a seller.Event.
type Detail struct {
	Time   time.Time    `json:"time,omitzero"`
	Status string       `json:"status,omitempty"`
	Tool   *seller.Tool `json:"tool,omitempty"`
}

// Record is a job with the signed events that it rests on, as they were posted.
type Record struct {
	row
	Offer, Award, Claim []byte
}

// row is a row of acpseller_jobs.
type row struct {
	Summary
	Prompted    bool // in the last attempt
	seq, ticket int64
}

const selectRows = `SELECT seq, id, state, agent, model, attempts, ticket, cancelled, prompted, outcome, code,
	offered_at, awarded_at, done_at FROM acpseller_jobs `

func (t *txn) rows(where string, args ...any) (found []row) {
	t.each(func(rows *sql.Rows) error {
		var r row
		err := rows.Scan(&r.seq, &r.ID, &r.State, &r.Agent, &r.Model, &r.Attempts, &r.ticket, &r.Cancelled, &r.Prompted,
			&r.Outcome, (*code)(&r.Code), (*millis)(&r.OfferedAt), (*millis)(&r.AwardedAt), (*millis)(&r.DoneAt))
		found = append(found, r)
		return err
	}, selectRows+where, args...)
	return found
}

func (t *txn) one(found []row) row {
	switch len(found) {
	case 0:
		t.fail(ErrNotFound)
	case 1:
		return found[0]
	default:
		t.fail(ErrAmbiguous)
	}
	return row{}
}

// find returns the job whose id is prefix, or starts with it. Ids are hex, so they sort before "g".
func (t *txn) find(prefix string) row {
	return t.one(t.rows("WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 2", prefix, prefix+"g"))
}

// lock returns a job, and holds it against other transactions.
func (t *txn) lock(id string) row { return t.one(t.rows("WHERE id = $1"+t.forUpdate, id)) }

func (t *txn) record(r row) Record {
	return Record{r, t.document(r, "offer"), t.document(r, "award"), t.document(r, "claim")}
}

func (t *txn) document(r row, name string) []byte {
	for _, body := range column[[]byte](t, "SELECT body FROM acpseller_documents WHERE job = $1 AND name = $2", r.seq, name) {
		return body
	}
	return nil
}

func (t *txn) addDocument(r row, name string, body []byte) {
	t.exec("INSERT INTO acpseller_documents (job, name, body) VALUES ($1, $2, $3)", r.seq, name, body)
}

// millis and code scan columns that may be NULL.
type (
	millis time.Time
	code   engine.Code
)

func (m *millis) Scan(value any) error {
	if n, ok := value.(int64); ok {
		*m = millis(time.UnixMilli(n).UTC())
	}
	return nil
}

func (c *code) Scan(value any) error {
	text, _ := value.([]byte)
	*c = code(text)
	return nil
}
