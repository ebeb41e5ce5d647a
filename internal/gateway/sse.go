package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
)

// endMark is the data of the event that closes a chat stream. Brokers send it after other APIs' streams too.
var endMark = []byte("[DONE]")

// serverSentEvents gives an API the usual framing of a stream.
type serverSentEvents struct{}

func (serverSentEvents) closedByEndMark() bool { return false }

type eventScanner struct {
	scanner  *bufio.Scanner
	buffered bool
	unended  bool // the stream ended inside the latest event
	data     []byte
}

// Events splits after each blank line, and keeps every byte. A line ends in LF, CRLF or CR.
func (serverSentEvents) Events(body *bufio.Reader) Events {
	var at, line int // how far this event has been searched, and where its latest line began
	events := &eventScanner{scanner: bufio.NewScanner(body)}
	events.scanner.Buffer(nil, maxBody)
	events.scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		for ; at < len(data); at++ {
			switch c := data[at]; {
			case c != '\r' && c != '\n':
			case c == '\n' && at > 0 && data[at-1] == '\r', at > line:
				line = at + 1
			default:
				end := at + 1
				if c == '\r' && end < len(data) && data[end] == '\n' {
					end++
				}
				at, line = 0, 0
				events.buffered = bytes.Contains(data[end:], []byte("\n\n"))
				return end, data[:end], nil
			}
		}
		if atEOF && len(data) > 0 {
			at, line, events.unended = 0, 0, true
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return events
}

func (e *eventScanner) Buffered() bool { return e.buffered }

// Next finds an event's data more leniently than any agent would, so that an agent reads nothing that was not judged.
func (e *eventScanner) Next() (raw, data []byte, err error) {
	more := e.scanner.Scan()
	if err := e.scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, nil, errTooLarge
	} else if !more || e.unended && err != nil {
		return nil, nil, cmp.Or(err, io.EOF)
	}
	raw, e.data = e.scanner.Bytes(), e.data[:0]
	for line := range bytes.Lines(raw) {
		for line := range bytes.SplitSeq(line, []byte("\r")) {
			if value, ok := bytes.CutPrefix(bytes.TrimLeft(line, leadingSpace), []byte("data:")); ok {
				e.data = append(append(e.data, value...), '\n')
			}
		}
	}
	return raw, bytes.TrimSpace(e.data), nil
}

// namedError reports whether a server-sent event has the name "error". Its data may then be anything.
func namedError(event []byte) bool {
	for line := range bytes.Lines(event) {
		if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
			return string(bytes.TrimSpace(name)) == "error"
		}
	}
	return false
}
