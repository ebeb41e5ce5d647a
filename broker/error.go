package broker

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/modelpin/modelpin/engine"
)

// Reason tells the causes of [engine.ModelUnknown] apart.
type Reason string

// The reasons.
const (
	TranscriptUnreadable Reason = "transcript_unreadable"
	NoModel              Reason = "no_model" // the transcript names none
	NoCatalog            Reason = "no_catalog"
	CatalogUnreadable    Reason = "catalog_unreadable"
	NotServed            Reason = "not_served" // the id is neither a key nor a target
	NoAlias              Reason = "no_alias"
	SeveralAliases       Reason = "several_aliases"
)

// UnknownError is the cause inside every [*engine.Error] of code [engine.ModelUnknown] that this
// package returns. Its fields are set as far as the rule got.
type UnknownError struct {
	Reason  Reason
	Served  string   // the transcript's model
	Keys    []string // the catalog's keys for Served
	Aliases []string // the aliases that are set to one of Keys
	Err     error    // why the transcript or the catalog was unreadable
}

func (e *UnknownError) Error() string {
	cause, remedy := e.explain()
	return cause + ", so the model is unknown; " + remedy
}

// Unwrap returns why the transcript or the catalog was unreadable.
func (e *UnknownError) Unwrap() error { return e.Err }

func (e *UnknownError) explain() (cause, remedy string) {
	const nameIt = "name the model with Job.Model"
	switch e.Reason {
	case TranscriptUnreadable:
		return fmt.Sprintf("the transcript is unreadable (%v)", e.Err), "correct that, or " + nameIt
	case NoModel:
		return "the transcript is missing, or its last 256 KiB name no model",
			"check the session id and its working directory, or " + nameIt
	case NoCatalog:
		return fmt.Sprintf("the session ran on %q, and there is no catalog to look that up in", e.Served),
			"give the broker's with Job.Catalog, or " + nameIt
	case CatalogUnreadable:
		return fmt.Sprintf("the catalog is unreadable (%v)", e.Err), "check Job.Catalog and " + keyVariable
	case NotServed:
		return fmt.Sprintf("no row of the catalog's model map has %q as its key or its target", e.Served),
			"check that this is the broker that served the session, or " + nameIt
	case NoAlias:
		return fmt.Sprintf("the catalog serves %q under %s, but no alias is set to that", e.Served, quoted(e.Keys, " or ")),
			fmt.Sprintf("set one of %s, %s and %s to it", variableOf("haiku"), variableOf("sonnet"), variableOf("opus"))
	case SeveralAliases:
		return fmt.Sprintf("the aliases %s each lead to %q", quoted(e.Aliases, " and "), e.Served),
			"choose one with Job.Model"
	default:
		return string(e.Reason), nameIt
	}
}

func refuse(cause UnknownError) error {
	return &engine.Error{Code: engine.ModelUnknown, Message: cause.Error(), Err: &cause}
}

func quoted(values []string, separator string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = strconv.Quote(value)
	}
	return strings.Join(parts, separator)
}
