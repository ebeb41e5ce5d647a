package seller_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/sellertest"
)

func ExampleRun() {
	// The test kit stands in for seller.Job{Agent: agents.Claude(), Enforce: true}.
	kit := sellertest.Start(sellertest.Script{})
	defer kit.Close()
	job := kit.Job()

	job.Model, job.Prompt = "large", "Say hello"
	receipt, err := seller.Run(context.Background(), job)
	fmt.Println(receipt.Outcome, receipt.Bound.Model, receipt.Evidence, receipt.Text, err)

	job.Model = "huge"
	receipt, err = seller.Run(context.Background(), job)
	fmt.Println(receipt.Outcome, receipt.PromptSent, errors.Is(err, engine.ModelNotOffered))
	// Output:
	// completed large enforced Hello <nil>
	// refused false true
}

// Several turns in one session share one budget, and each has its own receipt.
func ExampleStart() {
	kit := sellertest.Start(sellertest.Script{})
	defer kit.Close()
	job := kit.Job()
	job.Model, job.BudgetUSD = "large", 0.50
	job.Prices = map[string]seller.Price{"large": {Input: 3, Output: 15}}

	ctx := context.Background()
	runner, err := seller.Start(ctx, job)
	if err != nil {
		log.Fatal(err)
	}
	session, err := runner.Open(ctx)
	if err != nil {
		log.Fatal(runner.Close())
	}
	for _, prompt := range []acp.Text{"Fix the test", "Now commit it"} {
		receipt, err := session.Prompt(ctx, prompt)
		fmt.Println(receipt.Evidence, receipt.Spend.USD, err)
	}
	closing, err := runner.Close()
	fmt.Println(closing.Outcome, closing.Observed, err)
	// Output:
	// enforced 0.00072 <nil>
	// enforced 0.00072 <nil>
	// completed [] <nil>
}

func ExampleProbe() {
	kit := sellertest.Start(sellertest.Script{Models: []string{"haiku", "sonnet", "opus"}})
	defer kit.Close()
	_, menu, err := seller.Probe(context.Background(), kit.Job())
	fmt.Println(driver.Offered(menu.Model), err)
	// Output: [haiku sonnet opus] <nil>
}

// A host decides on each tool call by the files that it names, and follows what became of it.
func ExampleJob_permissions() {
	kit := sellertest.Start(sellertest.Script{Turn: func(t *sellertest.Turn) error {
		t.Say("Let me look.")
		t.Use(sellertest.Tool{Title: "Edit calc.py", Kind: "edit", Paths: []string{"/job/calc.py"}})
		t.Use(sellertest.Tool{Title: "Edit passwd", Kind: "edit", Paths: []string{"/etc/passwd"}})
		text, err := t.Ask(t.Model)
		t.Say(text)
		return err
	}})
	defer kit.Close()

	job := kit.Job()
	job.Model, job.Prompt = "large", "Fix the test"
	job.OnPermission = func(_ context.Context, request *acp.PermissionRequest) bool {
		details := request.Tool.Details
		return details != nil && len(details.Locations) == 1 && strings.HasPrefix(string(details.Locations[0].Path), "/job/")
	}
	job.OnEvent = func(event seller.Event) {
		if event.Type == seller.EventToolUpdate {
			fmt.Println(event.Text, event.Status)
		}
	}
	receipt, _ := seller.Run(context.Background(), job)
	fmt.Println(receipt.FilesChanged, receipt.DeniedTools, receipt.FinalText)
	// Output:
	// Edit calc.py completed
	// Edit passwd failed
	// [/job/calc.py] [Edit passwd] Hello
}
