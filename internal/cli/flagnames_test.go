package cli

import (
	"reflect"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/seller"
)

func TestAMessageNamesTheFlagWhereTheLibraryNamesAField(t *testing.T) {
	for message, want := range map[string]string{
		"run with Job.Enforce, or Job.OtherWireModels": "run with --enforce, or --allow-model",
		"Job.Permissions set to all allows it":         "--permissions all allows it",
		`model "Job.Model" is not in Job.Unknown`:      `model "Job.Model" is not in Job.Unknown`,
	} {
		expect.Equal(t, message, want, WithFlags(message))
	}
	for field := range flagOf {
		if _, ok := reflect.TypeFor[seller.Job]().FieldByName(field); !ok {
			t.Errorf("seller.Job has no field %s", field)
		}
	}
}
