package main

import (
	"bytes"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var receiptSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile("../../docs/receipt.schema.json")
})

func validate(t testing.TB, receipt []byte) error {
	t.Helper()
	schema, err := receiptSchema()
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(receipt))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

// checkSchema is applied to every receipt that a test of this package reads.
func checkSchema(t testing.TB, receipt []byte) {
	t.Helper()
	if err := validate(t, receipt); err != nil {
		t.Errorf("%v\nin %.2000s", err, receipt)
	}
}

func TestTheSchemaRejectsReceiptsThatContradictThemselves(t *testing.T) {
	const refusal = `{"version":1,"outcome":"refused","code":"model_mismatch","message":"m","requested":{},"observed":[],"evidence":"none","prompt_sent":false}`
	checkSchema(t, []byte(refusal))
	for _, change := range [][2]string{
		{`"prompt_sent":false`, `"prompt_sent":true`}, {`"refused"`, `"completed"`}, {`"code":"model_mismatch",`, ``},
		{`"none"`, `"trusted"`}, {`"observed":[]`, `"observed":null`}, {`"version":1`, `"version":2`},
	} {
		if validate(t, []byte(strings.Replace(refusal, change[0], change[1], 1))) == nil {
			t.Errorf("it accepts %s in place of %s", change[1], change[0])
		}
	}
}
