package profilefile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Parse reads and checks a profile. Its errors start with source and a line. They never quote a value,
// which may be a key.
func Parse(source string, text []byte) (*File, error) {
	var head struct {
		Version int `toml:"version"`
	}
	if err := toml.Unmarshal(text, &head); err != nil {
		return nil, locate(source, text, err)
	}
	var file File
	found := checkVersion(head.Version) // first, since a later version may have keys that this one lacks
	if found == nil {
		if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
			return nil, locate(source, text, err)
		}
		found = file.check()
	}
	if found != nil {
		return nil, fmt.Errorf("%s, line %d: %s", source, lineOf(text, found.path), found.message)
	}
	return &file, nil
}

func locate(source string, text []byte, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s, line %d: %q is not a key of a profile; check its spelling, and the [table] that it stands under",
			source, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	fault, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", source, err)
	}
	line, _ := fault.Position()
	message := strings.TrimPrefix(err.Error(), "toml: ")
	switch lines := strings.Split(string(text)+"\n", "\n"); {
	case strings.ContainsAny(lines[line-1], "\u00a0\u2018\u2019\u201c\u201d"):
		message += "; the line has a no-break space or a curly quote, as pasted text may"
	case strings.Contains(message, "U+000D"):
		message = "a line ends in a carriage return alone; save the file with LF or CRLF line ends"
	case strings.Contains(message, "cannot decode") && strings.ContainsAny(message, "[]"), strings.Contains(message, "profilefile.Choices"):
		message = `this key takes a list, such as ["one", "two"]`
	case strings.Contains(message, "cannot decode"):
		message = "this key takes another kind of value: version is a number, [names] are tables, and all else is text in quotes"
	}
	return fmt.Errorf("%s, line %d: %s", source, line, message)
}

// lineOf returns the line of the key at path, or else of the nearest table above it. A list's steps are numbers.
func lineOf(text []byte, path []string) int {
	finder := lineFinder{path: path, line: 1}
	finder.parser.Reset(text)
	var table []string
	for finder.parser.NextExpression() {
		if node := finder.parser.Expression(); node.Kind == unstable.KeyValue {
			finder.visit(table, node)
		} else {
			table = finder.key(nil, node)
		}
	}
	return finder.line
}

type lineFinder struct {
	parser  unstable.Parser
	path    []string
	matched int // steps of path, by the best key so far
	line    int
}

func (f *lineFinder) visit(at []string, node *unstable.Node) {
	switch node.Kind {
	case unstable.KeyValue:
		f.visit(f.key(at, node), node.Value())
	case unstable.InlineTable:
		for members := node.Children(); members.Next(); {
			f.visit(at, members.Node())
		}
	case unstable.Array:
		for i, items := 0, node.Children(); items.Next(); i++ {
			f.visit(under(at, strconv.Itoa(i)), items.Node())
		}
	case unstable.String:
		f.offer(at, node)
	default:
	}
}

// key returns the whole path of a table's or a value's key.
func (f *lineFinder) key(at []string, node *unstable.Node) []string {
	for steps := node.Key(); steps.Next(); {
		at = under(at, string(steps.Node().Data))
		f.offer(at, steps.Node())
	}
	return at
}

func (f *lineFinder) offer(at []string, node *unstable.Node) {
	if len(at) > f.matched && len(at) <= len(f.path) && slices.EqualFunc(at, f.path[:len(at)], strings.EqualFold) {
		f.matched, f.line = len(at), f.parser.Shape(node.Raw).Start.Line
	}
}

func under(path []string, steps ...string) []string { return slices.Concat(path, steps) }
