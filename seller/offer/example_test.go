package offer_test

import (
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/modelpin/modelpin/seller/offer"
)

func ExampleVerify() {
	buyer, err := offer.ParseKey([]byte(strings.Repeat("01", 32)))
	if err != nil {
		log.Fatal(err)
	}
	event, err := buyer.Sign(offer.Event{Kind: offer.KindOffer, CreatedAt: 1800000000, Tags: [][]string{
		{"t", "maxplayer"}, {"v", "1"},
		{"i", "Count to three."}, {"output", "text/plain"}, {"amount", "40", "sat"},
		{"param", "deadline", "1800003600"}, {"param", "agent", "claude"}, {"param", "harness_model", "opus"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	data, err := json.Marshal(event)
	if err != nil {
		log.Fatal(err)
	}

	now := time.Unix(1800000060, 0)
	taken, err := offer.Verify(data, now, "")
	fmt.Println(taken.Agent, taken.Model, err)

	_, err = offer.Verify([]byte(strings.Replace(string(data), "opus", "haiku", 1)), now, "")
	fmt.Println(err)
	// Output:
	// claude opus <nil>
	// the offer is invalid (its id is not the hash of what it says), so it was not taken; ask the buyer for a valid one
}
