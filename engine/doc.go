// Package engine holds modelpin's verdicts: whether an agent bound the model that was requested,
// whether it stayed on it, and how good the evidence is.
//
// It is pure: no I/O, no clock and no import of the rest of the project. Model ids are compared as
// bytes, with no trimming, case folding, normalisation or alias rule.
package engine
