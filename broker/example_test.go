package broker_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelpin/modelpin/broker"
)

func ExampleResolve() {
	env := map[string]string{"ANTHROPIC_DEFAULT_SONNET_MODEL": "Local-27B"}
	catalog := broker.NewCatalog("testdata/catalog.json", broker.CatalogOptions{})

	for _, served := range []string{"lab/local-27b-q4", "lab/retired"} {
		model, err := broker.Resolve(context.Background(), broker.Request{
			Transcript: broker.Transcript{Model: served}, // or from broker.FindTranscript
			Catalog:    catalog,
			Getenv:     func(name string) string { return env[name] },
		})
		if unknown, ok := errors.AsType[*broker.UnknownError](err); ok {
			fmt.Println(served, "is refused:", unknown.Reason)
			continue
		}
		fmt.Println(served, "resumes on", model)
	}
	// Output:
	// lab/local-27b-q4 resumes on sonnet
	// lab/retired is refused: not_served
}
