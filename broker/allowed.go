package broker

import (
	"fmt"
	"slices"

	"github.com/modelpin/modelpin/engine"
)

// CheckAllowed refuses, with [engine.ModelNotAllowed], a model that allowed does not hold. An empty
// list allows every model, and so does a list of "*" alone; beside other entries "*" is no wildcard.
func CheckAllowed(model string, allowed []string) error {
	if len(allowed) == 0 || slices.Equal(allowed, []string{"*"}) || slices.Contains(allowed, model) {
		return nil
	}
	return &engine.Error{Code: engine.ModelNotAllowed, Requested: model, Offered: slices.Clone(allowed),
		Message: fmt.Sprintf("model %q is not among the allowed models, so nothing was run on it; "+
			"choose one of %s, or add it to Job.AllowedModels", model, quoted(allowed, ", "))}
}
