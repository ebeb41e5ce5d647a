package offer

import (
	"bytes"
	"encoding/hex"
	stdjson "encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/exp/slog"
)

var buyer, us, stranger = testKey(11), testKey(12), testKey(13)

func testKey(n int) *Key { return must(ParseKey(fmt.Appendf(nil, "%064x", n))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signed(key *Key, kind uint16, tags [][]string) []byte {
	return must(json.Marshal(must(key.Sign(Event{CreatedAt: 1700000000, Kind: kind, Tags: tags}))))
}

func replace(data []byte, old, with string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		panic("nothing to replace: " + old)
	}
	return bytes.Replace(data, []byte(old), []byte(with), 1)
}

// resaved returns data as an editor on Windows might leave it.
func resaved(data []byte) []byte {
	value := jsontext.Value(bytes.Clone(data))
	if err := value.Indent(jsontext.ReorderRawObjects(true), jsontext.EscapeForHTML(true)); err != nil {
		panic(err)
	}
	return []byte("\ufeff" + strings.ReplaceAll(string(value)+"\n", "\n", "\r\n"))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestTheSerializerEscapesOnlyWhatNIP01Does(t *testing.T) {
	event := Event{PubKey: "ab", CreatedAt: 1, Kind: 2, Tags: [][]string{{"\"\\\n\r\t\b\f\x00\x1f"}, {}}, Content: "<>&/\x7f\u2028\u2029é😀"}
	want := `[0,"ab",1,2,[["\"\\\n\r\t\b\f\u0000\u001f"],[]],"` + "<>&/\x7f\u2028\u2029é😀" + `"]`
	if diff := cmp.Diff(want, string(must(event.serialize()))); diff != "" {
		t.Error(diff)
	}
}

func TestAnEventVerifiesHoweverItWasSaved(t *testing.T) {
	clean := signed(buyer, KindOffer, [][]string{{"i", "a <b>\r\n\u2028😀"}})
	want := must(parseEvent(clean))
	for name, data := range map[string][]byte{
		"resaved":       resaved(clean),
		"encoding/json": must(stdjson.Marshal(want)),
		"at the limit":  append(bytes.Repeat([]byte(" "), MaxEventBytes-len(clean)), clean...),
	} {
		if got, err := parseEvent(data); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnEventThatIsNotExactlyWhatWasSignedIsRefused(t *testing.T) {
	clean := signed(buyer, KindOffer, [][]string{{"m", "one", ""}})
	event := must(parseEvent(clean))
	other := must(parseEvent(signed(buyer, KindOffer, [][]string{{"m", "two", ""}})))
	for name, test := range map[string]struct {
		data    []byte
		message string
	}{
		"edited":                {replace(clean, "one", "two"), "id is not the hash"},
		"edited, with a new id": {replace(replace(clean, "one", "two"), event.ID, other.ID), "signature does not hold"},
		"upper-case id":         {replace(clean, event.ID, strings.ToUpper(event.ID)), "lower-case"},
		"upper-case sig":        {replace(clean, event.Sig, strings.ToUpper(event.Sig)), "lower-case"},
		"upper-case pubkey":     {signed(&Key{strings.ToUpper(buyer.pubKey), buyer.sign}, KindOffer, nil), "lower-case"},
		"a duplicate member":    {replace(clean, "{", `{"kind":1,`), "duplicate"},
		"invalid UTF-8":         {replace(clean, "one", "\xff"), "UTF-8"},
		"null for a string":     {replace(clean, `""]`, `null]`), "null"},
		"a number for a string": {replace(clean, `"one"`, "1"), "JSON"},
		"empty":                 {nil, "JSON"},
		"torn":                  {clean[:len(clean)-1], "JSON"},
		"two events":            {bytes.Repeat(clean, 2), "JSON"},
		"oversized":             {append(bytes.Repeat([]byte(" "), MaxEventBytes+1-len(clean)), clean...), "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parseEvent(test.data)
			wantError(t, err, test.message)
		})
	}
}

func TestAKeyIsReadAsUsersSaveIt(t *testing.T) {
	// The first test vector of BIP-340.
	const public = "f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9"
	for _, format := range []string{"%064x", "%064x\n", "\ufeff%064x\r\n", " \t%064x  \n\n"} {
		if key, err := ParseKey(fmt.Appendf(nil, format, 3)); key.PubKey() != public {
			t.Errorf("%q: got %q, %v", format, key.PubKey(), err)
		}
	}
	const order = "fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141"
	for text, message := range map[string]string{
		"": "64 hex", order[2:]: "64 hex", order + "00": "64 hex", "0x" + order[2:]: "64 hex",
		strings.Repeat("0", 64): "zero", order: "beyond", strings.Repeat("F", 64): "beyond",
	} {
		_, err := ParseKey([]byte(text))
		wantError(t, err, message)
	}
}

func TestAKeysSecretIsNeverPrinted(t *testing.T) {
	// Every word of this secret is the same, so it shows whatever the layout that holds it.
	secret := bytes.Repeat([]byte{0x5a}, 32)
	key := must(ParseKey(hex.AppendEncode(nil, secret)))
	var out bytes.Buffer
	for _, value := range []any{key, *key, struct{ hidden Key }{*key}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "key", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", value)
	}
	for _, spelling := range []string{"5a5a5a5a", "1515870810", "90 90", "ZZZZ", "0x5a, 0x5a", "Wlpa"} {
		if strings.Contains(out.String(), spelling) {
			t.Errorf("the secret shows as %q in %s", spelling, &out)
		}
	}
}

func FuzzEvent(f *testing.F) {
	clean := signed(buyer, KindOffer, offerTags())
	f.Add(clean)
	f.Add(resaved(clean))
	f.Add([]byte(`{"tags":[null,[]],"kind":-1}`))
	want := must(parseEvent(clean))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := parseEvent(data); err == nil && !cmp.Equal(want, got) {
			t.Errorf("accepted an event that nobody signed: %+v", got)
		}
	})
}
