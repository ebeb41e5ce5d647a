package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
)

var (
	errTooLarge = errors.New("its response has a part of more than 64 MiB")
	errCutShort = errors.New("its response ended before the answer did")
)

// stream is a body of server-sent events, each of which is judged before it can be read.
type stream struct {
	io.Closer
	exchange *exchange
	events   *eventScanner
	ready    []byte // judged, and not yet read
	err      error  // what follows ready
}

// inspectStream holds events back only until one names the model.
func (x *exchange) inspectStream(response *http.Response, body io.Reader) error {
	s := &stream{Closer: response.Body, exchange: x, events: scanEvents(body)}
	for s.err == nil && !x.named && !x.failed {
		var event []byte
		event, s.err = s.next()
		if s.ready = append(s.ready, event...); len(s.ready) > maxBody {
			return errTooLarge
		}
	}
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return s.err
	}
	response.Body, response.ContentLength = s, -1 // which has the proxy flush every write
	response.Header.Del("Content-Length")
	return nil
}

// Read waits for one event, and adds those that came with it, so that they go out in one write.
func (s *stream) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if len(s.ready) == 0 {
			if s.err != nil || n > 0 && !s.events.more {
				break
			}
			s.ready, s.err = s.next()
		}
		copied := copy(p[n:], s.ready)
		n, s.ready = n+copied, s.ready[copied:]
	}
	if n == 0 {
		return 0, s.err
	}
	return n, nil
}

// next returns the next event if it may pass. It is valid until the next call.
func (s *stream) next() ([]byte, error) {
	x := s.exchange
	if !s.events.Scan() {
		err := s.events.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = errTooLarge
		}
		// These two APIs have no closing event that every provider sends.
		whole := x.served || err == nil && x.named && (x.route.api == chat || x.route.api == gemini)
		if !whole {
			x.fail(cmp.Or(err, errCutShort).Error())
		}
		return nil, cmp.Or(err, io.EOF)
	}
	event := s.events.Bytes()
	said, err := readEvent(event)
	if err != nil {
		err = cmp.Or(s.events.Err(), err) // a broken connection explains half an event
		x.fail(err.Error())
		return nil, err
	}
	if err := x.note(said); err != nil {
		return nil, err
	}
	if x.failed {
		event = x.gateway.secrets.Hide(event)
	}
	return event, nil
}

type eventScanner struct {
	*bufio.Scanner
	more bool // the next event is whole in the buffer, so Scan will not wait
}

// scanEvents splits after each blank line, and keeps every byte. A line ends in LF, CRLF or CR.
func scanEvents(r io.Reader) *eventScanner {
	var at, line int // how far this event has been searched, and where its latest line began
	scanner := &eventScanner{Scanner: bufio.NewScanner(r)}
	scanner.Buffer(nil, maxBody)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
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
				scanner.more = bytes.Contains(data[end:], []byte("\n\n"))
				return end, data[:end], nil
			}
		}
		if atEOF && len(data) > 0 {
			at, line = 0, 0
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return scanner
}

// readEvent reads an event's data, more leniently framed than any agent would take it.
func readEvent(event []byte) (facts, error) {
	var data []byte
	for line := range bytes.FieldsFuncSeq(event, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if value, ok := bytes.CutPrefix(bytes.TrimLeft(line, leadingSpace), []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
	}
	if !bytes.Contains(data, []byte("{")) { // a comment, a keep-alive or the end mark
		return facts{last: string(bytes.TrimSpace(data)) == "[DONE]"}, nil
	}
	return readAnswer(data)
}
