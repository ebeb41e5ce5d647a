// Package offer reads a buyer's signed offer and award, and writes the seller's signed answer.
// It runs nothing and talks to no relay.
//
// A job passes through [Verify], [Offer.VerifyAward] and [Offer.Job]; its receipt through
// [Key.SignReceipt] and [Offer.Reply]. A buyer checks that receipt with [VerifyReceipt] and
// [Offer.CheckReceipt]. The model is read from the signed offer and from nowhere else.
package offer
