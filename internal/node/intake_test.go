package node_test

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/nodetest"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller/offer"
)

func offerOf(agent, model string, tags ...[]string) []byte {
	return nodetest.NewDeal(nodetest.Terms{Task: "Count.", Agent: agent, Model: model, Tags: tags}).Offer
}

var contribution = [][]string{
	{"job-class", "contribution"}, {"target-repo", nodetest.Buyer().PubKey(), "https://git.example/$(touch marked)"},
	{"base", "main", strings.Repeat("ab", 20)}, {"accepts", "fork"},
}

func TestAnOfferThatCannotBeRunIsRefusedAndNothingIsStored(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.script.Options, s.script.Binds = []scripted.Option{scripted.Models("alpha", "beta", "swapped")}, map[string]string{"swapped": "alpha"}
		picky := s.config.Agents[0]
		picky.Name, picky.Models, picky.Command = "picky", []string{"beta"}, scripted.Command(scripted.Script{})
		named := picky
		named.Name = "generic"
		s.config.Agents = append(s.config.Agents, picky, named)
		s.open()
		good := offerOf("scripted", "beta")
		for name, test := range map[string]struct {
			offer    []byte
			code     engine.Code
			feedback string // the reply's reason_code, where the buyer is known
		}{
			"empty":            {nil, engine.OfferInvalid, ""},
			"not JSON":         {[]byte("<html>"), engine.OfferInvalid, ""},
			"edited":           {bytes.Replace(good, []byte("beta"), []byte("alpha"), 1), engine.OfferInvalid, ""},
			"forged":           {slices.Concat(good[:len(good)-130], offerOf("", "")[len(offerOf("", ""))-130:]), engine.OfferInvalid, ""},
			"an award":         {deal().Award, engine.OfferInvalid, ""},
			"expired":          {nodetest.NewDeal(nodetest.Terms{Task: "Count.", Deadline: 1}).Offer, engine.OfferExpired, "offer_expired"},
			"private":          {offerOf("", "", []string{"visibility", "private"}), engine.OfferInvalid, "unsupported_version"},
			"another's":        {offerOf("", "", []string{"p", nodetest.Stranger().PubKey()}), engine.OfferInvalid, "offer_invalid"},
			"blank task":       {nodetest.NewDeal(nodetest.Terms{Task: " \n"}).Offer, engine.OfferInvalid, "offer_invalid"},
			"unknown agent":    {offerOf("claude", "beta"), engine.OfferInvalid, "offer_invalid"},
			"generic":          {offerOf("generic", "beta"), engine.OfferInvalid, "offer_invalid"},
			"unknown model":    {offerOf("scripted", "gamma"), engine.ModelNotOffered, "model_not_offered"},
			"another case":     {offerOf("scripted", "Beta"), engine.ModelNotOffered, "model_not_offered"},
			"NUL in model":     {offerOf("scripted", "be\x00ta"), engine.ModelNotOffered, "model_not_offered"},
			"endless model":    {offerOf("scripted", strings.Repeat("m", 200_000)), engine.ModelNotOffered, "model_not_offered"},
			"swapped model":    {offerOf("scripted", "swapped"), engine.ModelMismatch, "model_mismatch"},
			"a contribution":   {offerOf("scripted", "beta", contribution...), engine.OfferInvalid, "offer_invalid"},
			"not sold":         {offerOf("picky", "alpha"), engine.ModelNotAllowed, "model_not_allowed"},
			"default not sold": {offerOf("picky", ""), engine.ModelNotAllowed, "model_not_allowed"},
		} {
			t.Run(name, func(t *testing.T) {
				_, err := s.Offer(t.Context(), test.offer)
				reply := wantProblem(t, err, http.StatusUnprocessableEntity, test.code).Reply
				if test.feedback == "" {
					equal(t, "the reply", "", string(reply))
				} else {
					expect.Contains(t, string(reply), fmt.Sprintf(`["reason_code",%q]`, test.feedback))
				}
			})
		}
		_, err := s.Offer(t.Context(), append(good, bytes.Repeat([]byte(" "), offer.MaxEventBytes)...))
		wantProblem(t, err, http.StatusRequestEntityTooLarge, engine.OfferInvalid)
		equal(t, "rows", 0, nodetest.Count(t, s.config.DB, "acpseller_jobs")+nodetest.Count(t, s.config.DB, "acpseller_documents"))
		equal(t, "prompts", 0, s.prompts())
	})
}

func TestOnlyTheBuyersAwardOfOurClaimIsQueued(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		d, unseen := deal(hello), deal(hello)
		s.open().offer(d)
		theirID, theirs := nodetest.Sign(nodetest.Stranger(), offer.KindClaim, []string{"e", d.ID, "", "root"})
		_, rootless := nodetest.Sign(nodetest.Buyer(), offer.KindAward, []string{"e", "\x00", "", "root"})
		for name, test := range map[string]struct {
			award, claim []byte
			reason       string
		}{
			"a stranger's award": {d.AwardBy(nodetest.Stranger(), d.ClaimID), d.Claim, ""},
			"an edited award":    {bytes.Replace(d.Award, []byte("accepted"), []byte("Accepted"), 1), d.Claim, ""},
			"another won":        {d.AwardBy(nodetest.Buyer(), theirID), d.Claim, "other_claim"},
			"another's claim":    {d.AwardBy(nodetest.Buyer(), theirID), theirs, ""},
			"an unseen offer":    {unseen.Award, unseen.Claim, ""},
			"no offer's id":      {rootless, d.Claim, ""},
			"the two swapped":    {d.Claim, d.Award, ""},
			"no claim":           {d.Award, nil, ""},
		} {
			t.Run(name, func(t *testing.T) {
				_, err := s.Award(t.Context(), test.award, test.claim)
				equal(t, "the reason", test.reason, wantProblem(t, err, http.StatusUnprocessableEntity, engine.AwardInvalid).Reason)
			})
		}
		for body, want := range map[string]int{"": 422, "{}": 422, string(d.Award): 422, strings.Repeat(" ", 2*offer.MaxEventBytes+2048): 413} {
			status, text := s.request("POST", "/v1/awards", []byte(body))
			equal(t, "the status", want, status)
			expect.Contains(t, text, `"code":"award_invalid"`)
		}
		equal(t, "documents", 1, nodetest.Count(t, s.config.DB, "acpseller_documents"))
		equal(t, "jobs still offered", 1, nodetest.Count(t, s.config.DB, "acpseller_jobs WHERE state = 'offered'"))
	})
}

func TestTheSameAwardPostedFiftyTimesAtOnceRunsOnce(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		d, nodes := deal(hello), []*shop{s.open(), s.twin().open()}
		fifty := func(path string, body []byte) map[int]int {
			statuses := make([]int, 50)
			var posts sync.WaitGroup
			for i := range statuses {
				posts.Go(func() { statuses[i], _ = nodes[i%2].request("POST", path, body) })
			}
			posts.Wait()
			counts := map[int]int{}
			for _, status := range statuses {
				counts[status]++
			}
			return counts
		}
		equal(t, "the offers' statuses", map[int]int{201: 1, 200: 49}, fifty("/v1/offers", d.Offer))
		equal(t, "the awards' statuses", map[int]int{202: 1, 200: 49}, fifty("/v1/awards", fmt.Appendf(nil, `{"award":%s,"claim":%s}`, d.Award, d.Claim)))
		first := s.await(d)

		again, err := s.Award(t.Context(), d.AwardBy(nodetest.Buyer(), d.ClaimID), d.Claim)
		expect.NoError(t, err)
		equal(t, "the job after a second, different award", first.Job, again)
		equal(t, "attempts", []string{"completed/"}, first.story())
		equal(t, "prompts", 1, s.prompts())
		equal(t, "tickets left", 0, nodetest.Count(t, s.config.DB, "river_job"))
	})
}

func TestEventsVerifyHoweverTheyWereSaved(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		resave := func(data []byte) []byte {
			var pretty bytes.Buffer
			expect.NoError(t, stdjson.Indent(&pretty, data, "", "\t"))
			return []byte("\ufeff" + strings.ReplaceAll(pretty.String()+"\n\n", "\n", "\r\n"))
		}
		d := deal(hello)
		offered, _ := s.open().request("POST", "/v1/offers", resave(d.Offer))
		awarded, _ := s.request("POST", "/v1/awards", resave(fmt.Appendf(nil, `{"award":%s,"claim":%s}`, d.Award, d.Claim)))
		equal(t, "the statuses", []int{201, 202}, []int{offered, awarded})
		equal(t, "the reply", "hello", s.await(d).reply.Content)
	})
}

func TestAModelIsProbedOnceAndTheListAnswersForOthersButAFailedAgentIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.SQLite(t))
	broken := s.config.Agents[0]
	broken.Name, broken.Command = "broken", scripted.Command(scripted.Script{Log: s.script.Log, Before: map[string][]step{"initialize": {{Exit: 1}}}})
	s.config.Agents = append(s.config.Agents, broken)
	s.open()
	for i := range 3 {
		s.offer(deal(hello))
		_, err := s.Offer(t.Context(), offerOf("scripted", fmt.Sprint("gamma-", i)))
		wantProblem(t, err, http.StatusUnprocessableEntity, engine.ModelNotOffered)
		_, err = s.Offer(t.Context(), offerOf("broken", "beta"))
		wantProblem(t, err, http.StatusServiceUnavailable, engine.AgentExited)
	}
	starts := slices.DeleteFunc(scripted.ReadLog(s.script.Log), func(m scripted.Message) bool { return m.Method != "initialize" })
	equal(t, "agents started", 1+3, len(starts))
}

func TestAJobCancelledBeforeItsAwardIsNeverRun(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		d := deal(hello)
		s.open().offer(d)
		job, err := s.Cancel(t.Context(), d.ID)
		expect.NoError(t, err)
		equal(t, "the state", store.Done, job.State)
		_, err = s.Award(t.Context(), d.Award, d.Claim)
		wantProblem(t, err, http.StatusUnprocessableEntity, engine.AwardInvalid)
		equal(t, "the outcome", engine.Cancelled, s.await(d).Outcome)
	})
}
