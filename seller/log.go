package seller

import (
	"context"
	stdslog "log/slog"

	"golang.org/x/exp/slog"
)

// NewLogger returns a Logger for a Job that writes to a handler of the standard library's log/slog,
// whose types are not those of golang.org/x/exp/slog.
func NewLogger(handler stdslog.Handler) *slog.Logger { return slog.New(bridge{handler}) }

type bridge struct{ to stdslog.Handler }

func (b bridge) Enabled(ctx context.Context, level slog.Level) bool {
	return b.to.Enabled(ctx, stdslog.Level(level))
}

func (b bridge) Handle(ctx context.Context, record slog.Record) error {
	converted := stdslog.NewRecord(record.Time, stdslog.Level(record.Level), record.Message, record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		converted.AddAttrs(convert(attr)...)
		return true
	})
	return b.to.Handle(ctx, converted)
}

func (b bridge) WithAttrs(attrs []slog.Attr) slog.Handler {
	return bridge{b.to.WithAttrs(convert(attrs...))}
}

func (b bridge) WithGroup(name string) slog.Handler { return bridge{b.to.WithGroup(name)} }

func convert(attrs ...slog.Attr) []stdslog.Attr {
	converted := make([]stdslog.Attr, len(attrs))
	for i, attr := range attrs {
		if value := attr.Value.Resolve(); value.Kind() == slog.KindGroup {
			converted[i] = stdslog.GroupAttrs(attr.Key, convert(value.Group()...)...)
		} else {
			converted[i] = stdslog.Any(attr.Key, value.Any())
		}
	}
	return converted
}
