package node

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/seller/offer"
)

func (n *Node) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /metrics", n.admit(n.metrics.handler))
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /v1/offers":           n.postOffer,
		"POST /v1/awards":           n.postAward,
		"GET /v1/jobs":              n.getJobs,
		"GET /v1/jobs/{id}":         n.getJob,
		"GET /v1/jobs/{id}/events":  n.getEvents,
		"POST /v1/jobs/{id}/cancel": n.postCancel,
		"/": func(_ http.ResponseWriter, r *http.Request) error {
			return problemf(http.StatusNotFound, "no_route", "there is no route %s %.80q", r.Method, r.URL.Path)
		},
	} {
		mux.Handle(pattern, n.admit(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				p := n.problem(err)
				n.metrics.problems.WithLabelValues(string(p.Code)).Inc()
				respond(w, p.Status, p)
			}
		})))
	}
	return mux
}

func (n *Node) postOffer(w http.ResponseWriter, r *http.Request) error {
	data, err := n.intakeBody(w, r, offer.MaxEventBytes, engine.OfferInvalid)
	if err != nil {
		return err
	}
	o, job, added, err := n.takeOffer(r.Context(), data)
	switch {
	case isRefusal(err):
		p := n.problem(err)
		p.Reply, _ = n.reply(o, offer.Award{}, unrun(o, err)) // a forgery has no buyer to answer
		return p
	case err != nil:
		return err
	case added:
		respond(w, http.StatusCreated, job)
	default:
		respond(w, http.StatusOK, job)
	}
	return nil
}

func (n *Node) postAward(w http.ResponseWriter, r *http.Request) error {
	data, err := n.intakeBody(w, r, 2*offer.MaxEventBytes+1024, engine.AwardInvalid)
	if err != nil {
		return err
	}
	var body Awarding
	if err := json.Unmarshal(data, &body); err != nil || body.Award == nil || body.Claim == nil {
		return engine.Errorf(engine.AwardInvalid, `the body is not {"award": EVENT, "claim": EVENT} (%w), so no job was started`,
			cmp.Or(err, errors.New("one of the two is missing")))
	}
	job, queued, err := n.takeAward(r.Context(), body.Award, body.Claim)
	switch {
	case err != nil:
		return err
	case queued:
		respond(w, http.StatusAccepted, job)
	default:
		respond(w, http.StatusOK, job)
	}
	return nil
}

// intakeBody reads the body of a request that would bring more work.
func (n *Node) intakeBody(w http.ResponseWriter, r *http.Request, limit int64, code engine.Code) ([]byte, error) {
	select {
	case <-n.draining:
		return nil, problemf(http.StatusServiceUnavailable, "stopping", "the node is stopping, and stored nothing; send it again later, or to another node")
	default:
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, problemf(http.StatusRequestEntityTooLarge, code, "the body is past the limit of %d MiB an event, so nothing was stored", offer.MaxEventBytes>>20)
	} else if err != nil {
		return nil, problemf(http.StatusBadRequest, code, "the body cannot be read (%s), so nothing was stored", err)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

func (n *Node) getJobs(w http.ResponseWriter, r *http.Request) error {
	var query store.Query
	values := r.URL.Query()
	limit, limitErr := strconv.Atoi(cmp.Or(values.Get("limit"), "100"))
	before, beforeErr := strconv.ParseInt(cmp.Or(values.Get("before"), "0"), 10, 64)
	if limitErr != nil || beforeErr != nil || limit < 1 || limit > MaxPage || before < 0 {
		return problemf(http.StatusBadRequest, "bad_request", "limit is a number from 1 to %d, and before is the last page's next", MaxPage)
	}
	if state := values.Get("state"); state != "" {
		if err := query.State.UnmarshalText([]byte(state)); err != nil {
			return problemf(http.StatusBadRequest, "bad_request", "%s", err)
		}
	}
	query.Limit, query.Before = limit, before
	page, err := n.store.List(r.Context(), query)
	if err == nil {
		respond(w, http.StatusOK, page)
	}
	return err
}

func (n *Node) getJob(w http.ResponseWriter, r *http.Request) error {
	return answer(w, r, func(id string) (store.Job, error) { return n.store.Get(r.Context(), id) })
}

func (n *Node) postCancel(w http.ResponseWriter, r *http.Request) error {
	return answer(w, r, func(id string) (store.Job, error) {
		return n.store.Cancel(r.Context(), id, n.concludeWith(errCancelled))
	})
}

func answer(w http.ResponseWriter, r *http.Request, find func(id string) (store.Job, error)) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	job, err := find(id)
	if err == nil {
		respond(w, http.StatusOK, job)
	}
	return err
}

// jobID takes an offer's id, or enough of its start that a slip of the hand names no job.
func jobID(r *http.Request) (string, error) {
	id := r.PathValue("id")
	if len(id) < 6 || len(id) > 64 || strings.Trim(id, "0123456789abcdef") != "" {
		return "", problemf(http.StatusNotFound, "not_found", "%.80q is not a job's id; give its first 6 to 64 lower-case hex digits", id)
	}
	return id, nil
}
