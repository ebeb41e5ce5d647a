package sellertest_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/sellertest"
)

// The agent asks for another model than it was bound to, and the gateway blocks that.
func Example() {
	kit := sellertest.Start(sellertest.Script{Turn: func(t *sellertest.Turn) error {
		text, err := t.Ask("small")
		t.Say(text)
		return err
	}})
	defer kit.Close()

	job := kit.Job()
	job.Model, job.Prompt = "large", "Say hello"
	receipt, _ := seller.Run(context.Background(), job)
	fmt.Println(receipt.Outcome, receipt.Code, len(kit.Requests()))
	// Output: violated model_blocked 0
}

func Example_provider() {
	for _, reply := range []sellertest.Reply{
		{Text: "Hello"},
		{Text: "Hello", Model: "small"},
		{Text: "Slow down", Status: http.StatusTooManyRequests},
	} {
		kit := sellertest.Start(sellertest.Script{Provider: func(sellertest.Request) sellertest.Reply { return reply }})
		job := kit.Job()
		job.Model, job.Prompt = "large", "Say hello"
		receipt, _ := seller.Run(context.Background(), job)
		fmt.Printf("%s %q %q\n", receipt.Outcome, receipt.Code, receipt.Reason)
		kit.Close()
	}
	// Output:
	// completed "" ""
	// violated "model_changed" ""
	// failed "provider_error" "rate_limited"
}
