// Package term prints text that an agent or a buyer wrote, so that it cannot drive a terminal.
package term

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	xterm "golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && xterm.IsTerminal(int(file.Fd()))
}

// Clean spells out every control character but newline and tab, and drops carriage returns.
func Clean(text string) string {
	return spell(strings.ReplaceAll(text, "\r", ""), func(r rune) bool { return r != '\n' && r != '\t' && drives(r) })
}

// Line is Clean for text that must stay on one line.
func Line(text string) string { return spell(text, drives) }

// drives reports whether r moves the cursor, starts an escape sequence or reverses the text after it.
func drives(r rune) bool { return unicode.IsControl(r) || r == '\u202d' || r == '\u202e' }

func spell(text string, unsafe func(rune) bool) string {
	text = strings.ToValidUTF8(text, "\ufffd") // a stray byte can be a C1 control
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// JSON prints value on one line. Control characters are escaped, also those that JSON lets stand.
func JSON[T any](w io.Writer, value T) error {
	line, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(escapeControls(line), '\n'))
	return err
}

func escapeControls(line []byte) []byte {
	if bytes.IndexByte(line, 0xc2) < 0 && bytes.IndexByte(line, 0x7f) < 0 {
		return line
	}
	out := make([]byte, 0, len(line)+1)
	for len(line) > 0 {
		switch {
		case line[0] == 0x7f:
			out, line = append(out, `\u007f`...), line[1:]
		case line[0] == 0xc2 && line[1] < 0xa0:
			out, line = fmt.Appendf(out, `\u%04x`, line[1]), line[2:]
		default:
			out, line = append(out, line[0]), line[1:]
		}
	}
	return out
}
