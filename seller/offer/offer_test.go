package offer

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/modelpin/modelpin/engine"
)

var (
	now   = time.Unix(1800000000, 0)
	jobID = strings.Repeat("ab", 32)
)

// edited applies edits to tags, each tag written with | between its strings.
// An edit adds a tag, or with a leading - removes those that start so.
func edited(tags []string, edits ...string) [][]string {
	for _, edit := range edits {
		if prefix, remove := strings.CutPrefix(edit, "-"); remove {
			tags = slices.DeleteFunc(tags, func(tag string) bool { return strings.HasPrefix(tag+"|", prefix+"|") })
		} else {
			tags = append(tags, edit)
		}
	}
	var split [][]string
	for _, tag := range tags {
		split = append(split, strings.Split(tag, "|"))
	}
	return split
}

func offerTags(edits ...string) [][]string {
	return edited([]string{"t|maxplayer", "v|1", "i| Count to three. ", "output|text/plain", "amount|40|sat",
		"param|deadline|1800000001", "param|agent|claude", "param|harness_model|Model-X"}, edits...)
}

func offerWith(edits ...string) []byte { return signed(buyer, KindOffer, offerTags(edits...)) }

var publicV2 = []string{"-v", "v|2", "visibility|public", "job|" + jobID}

func TestAValidOfferYieldsItsTerms(t *testing.T) {
	for name, test := range map[string]struct {
		edits  []string
		change func(*Offer)
	}{
		"plain":             {},
		"unknown tags":      {edits: []string{"t|other", "x|1", "x|2", "param|colour|red", "param"}},
		"padded":            {edits: []string{"-param|agent", "-param|harness_model", "param|agent| Claude\n", "param|harness_model|\tModel-X "}},
		"aimed at us":       {[]string{"p|" + us.PubKey()}, func(o *Offer) { o.Seller = us.PubKey() }},
		"no model":          {[]string{"-param|harness_model"}, func(o *Offer) { o.Model = "" }},
		"blank model":       {[]string{"-param|harness_model", "param|harness_model| "}, func(o *Offer) { o.Model = "" }},
		"any agent":         {[]string{"-param|harness_model", "-param|agent", "param|agent|ANY"}, func(o *Offer) { o.Agent, o.Model = "", "" }},
		"its family":        {[]string{"param|harness_family|claude-code"}, func(o *Offer) { o.Family = "claude-code" }},
		"empty task":        {[]string{"-i", "i|"}, func(o *Offer) { o.Task = "" }},
		"capabilities":      {[]string{"param|capability| go ||rust"}, func(o *Offer) { o.Capabilities = []string{"go", "rust"} }},
		"git":               {[]string{"delivery|git", "repo|r", "branch|b"}, func(o *Offer) { o.Repo, o.Branch = "r", "b" }},
		"public v2":         {publicV2, func(o *Offer) { o.job = jobID }},
		"the last deadline": {[]string{"-param|deadline", "param|deadline|18446744073709551615"}, func(o *Offer) { o.Deadline = math.MaxUint64 }},
	} {
		t.Run(name, func(t *testing.T) {
			data := offerWith(test.edits...)
			want := Offer{ID: must(parseEvent(data)).ID, Buyer: buyer.PubKey(), Task: " Count to three. ", Output: "text/plain",
				Amount: 40, Deadline: 1800000001, Agent: "claude", Model: "Model-X"}
			if test.change != nil {
				test.change(&want)
			}
			got, err := Verify(data, now, us.PubKey())
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(Offer{})); diff != "" || err != nil {
				t.Error(err, diff)
			}
		})
	}
}

func TestAnInvalidOfferIsRefusedWithItsCause(t *testing.T) {
	for name, test := range map[string]struct {
		data        []byte
		message     string
		unsupported bool
	}{
		"edited":                  {data: replace(offerWith(), "Model-X", "Model-Y"), message: "hash"},
		"another kind":            {data: signed(buyer, KindClaim, offerTags()), message: "kind 3402"},
		"two models":              {data: offerWith("param|harness_model|Model-Y"), message: "repeats"},
		"two versions":            {data: offerWith("v|2"), message: "repeats"},
		"a model tag cut short":   {data: offerWith("-param|harness_model", "param|harness_model"), message: "harness_model"},
		"a model and no agent":    {data: offerWith("-param|agent", "param|harness_family|codex"), message: "no agent"},
		"a model and any agent":   {data: offerWith("-param|agent", "param|agent|any"), message: "no agent"},
		"another family":          {data: offerWith("param|harness_family|codex"), message: "family"},
		"another seller":          {data: offerWith("p|" + stranger.PubKey()), message: "aimed at"},
		"a blank seller":          {data: offerWith("p|"), message: "hex"},
		"no topic":                {data: offerWith("-t"), message: "maxplayer"},
		"no version":              {data: offerWith("-v"), message: `["v"]`},
		"no task":                 {data: offerWith("-i"), message: `["i"]`},
		"no output":               {data: offerWith("-output"), message: "output"},
		"no unit":                 {data: offerWith("-amount", "amount|40"), message: "sat"},
		"a negative amount":       {data: offerWith("-amount", "amount|-1|sat"), message: "unsigned"},
		"a deadline past 64 bits": {data: offerWith("-param|deadline", "param|deadline|18446744073709551616"), message: "unsigned"},
		"half a git delivery":     {data: offerWith("delivery|git", "repo|r"), message: "branch"},
		"v2 with no job":          {data: offerWith("-v", "v|2", "visibility|public"), message: "job"},
		"private v2":              {offerWith("-v", "-i", "v|2", "visibility|private"), "private", true},
		"v2, private by default":  {offerWith("-v", "v|2", "job|"+jobID), "private", true},
		"a later version":         {offerWith("-v", "-amount", "v|3"), `"3"`, true},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Verify(test.data, now, us.PubKey())
			wantError(t, err, test.message)
			if !errors.Is(err, engine.OfferInvalid) || errors.Is(err, ErrUnsupportedVersion) != test.unsupported {
				t.Errorf("got %v, want offer_invalid, unsupported: %v", err, test.unsupported)
			}
		})
	}
}

func TestAnOfferExpiresAtItsDeadline(t *testing.T) {
	deadline := now.Add(time.Second)
	for at, want := range map[time.Time]error{deadline.Add(-1): nil, deadline: engine.OfferExpired} {
		if _, err := Verify(offerWith("p|"+stranger.PubKey()), at, ""); !errors.Is(err, want) {
			t.Errorf("at %v: got %v, want %v", at, err, want)
		}
	}
}

func TestOnlyTheBuyersAwardOfOurClaimStartsAJob(t *testing.T) {
	open, aimed := must(Parse(offerWith())), must(Parse(offerWith("p|"+stranger.PubKey())))
	claimOf := func(key *Key, o Offer) []byte { return signed(key, KindClaim, o.replyTags()) }
	claim := claimOf(us, open)
	claimID := must(parseEvent(claim)).ID
	tags := func(edits ...string) [][]string {
		return edited([]string{"t|maxplayer", "v|1", "status|accepted", "e|" + claimID, "e|" + open.ID + "||root",
			"p|" + buyer.PubKey(), "p|" + us.PubKey()}, edits...)
	}
	award := func(edits ...string) []byte { return signed(buyer, KindAward, tags(edits...)) }

	for _, pubKey := range []string{us.PubKey(), ""} {
		data := award("param|harness_model|Model-Y")
		want := Award{ID: must(parseEvent(data)).ID, Seller: us.PubKey()}
		if got, err := open.VerifyAward(data, claim, pubKey); got != want {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
	if id, err := AwardedID(award()); id != open.ID {
		t.Errorf("the award is taken for %q (%v), want %q", id, err, open.ID)
	}
	for _, data := range [][]byte{claim, award("-e"), award("e|" + jobID + "||root"), award("-e", "e|../x||root")} {
		if id, err := AwardedID(data); !errors.Is(err, engine.AwardInvalid) {
			t.Errorf("%s is taken for %q (%v)", data, id, err)
		}
	}

	for name, test := range map[string]struct {
		offer        Offer
		award, claim []byte
		message      string
	}{
		"not the buyer":            {open, signed(stranger, KindAward, tags()), claim, "the buyer is"},
		"a pay authorisation":      {open, signed(buyer, 3406, tags()), claim, "kind 3406"},
		"lost":                     {open, award("-e|"+claimID, "e|"+jobID), claim, "another claim"},
		"two claims":               {open, award("e|" + jobID), claim, "2 claims"},
		"markers swapped":          {open, award("-e", "e|"+open.ID, "e|"+claimID+"||root"), claim, "root"},
		"not accepted":             {open, award("-status", "status|rejected"), claim, "rejected"},
		"not addressed to us":      {open, award("-p|" + us.PubKey()), claim, "addressed"},
		"another protocol":         {open, award("-t"), claim, "maxplayer"},
		"no claim":                 {open, award(), nil, "the claim cannot"},
		"a stranger's claim":       {open, award(), claimOf(stranger, open), "our key is"},
		"a claim of another job":   {open, award(), claimOf(us, aimed), "root"},
		"a claim of another's job": {aimed, award(), claimOf(us, aimed), "aimed at"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := test.offer.VerifyAward(test.award, test.claim, us.PubKey())
			wantError(t, err, test.message)
			if !errors.Is(err, engine.AwardInvalid) || errors.Is(err, ErrOtherClaim) != (name == "lost") {
				t.Errorf("wrong code or cause: %v", err)
			}
		})
	}
}

// FuzzOfferTags signs its input, to get past the checks that stop FuzzEvent's.
func FuzzOfferTags(f *testing.F) {
	f.Add(must(json.Marshal(offerTags())))
	f.Add(must(json.Marshal(offerTags(publicV2...))))
	f.Add([]byte(`[[],["amount"],["param"],["e"],["v"]]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var tags [][]string
		if json.Unmarshal(data, &tags) != nil {
			return
		}
		o, err := Parse(signed(buyer, KindOffer, tags))
		if o.Model != "" && (err != nil || o.Agent == "") || err != nil && !errors.Is(err, engine.OfferInvalid) {
			t.Errorf("got %+v, %v", o, err)
		}
	})
}
