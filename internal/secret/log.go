package secret

import (
	"context"

	"golang.org/x/exp/slog"
)

// Logger returns logger with the secrets hidden in all that it logs. A nil logger logs nothing.
func (s *Set) Logger(logger *slog.Logger) *slog.Logger {
	if logger == nil {
		return slog.New(hiding{secrets: s})
	}
	return slog.New(hiding{logger.Handler(), s})
}

type hiding struct {
	next    slog.Handler // may be nil
	secrets *Set
}

func (h hiding) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next != nil && h.next.Enabled(ctx, level)
}

func (h hiding) Handle(ctx context.Context, record slog.Record) error {
	hidden := slog.NewRecord(record.Time, record.Level, h.secrets.HideString(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		hidden.AddAttrs(h.hide(attr))
		return true
	})
	return h.next.Handle(ctx, hidden)
}

func (h hiding) hide(attr slog.Attr) slog.Attr {
	text := attr.Value.Resolve().String()
	if hidden := h.secrets.HideString(text); hidden != text {
		return slog.String(attr.Key, hidden)
	}
	return attr
}

func (h hiding) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if h.next != nil {
			h.next = h.next.WithAttrs([]slog.Attr{h.hide(attr)})
		}
	}
	return h
}

func (h hiding) WithGroup(name string) slog.Handler {
	if h.next != nil {
		h.next = h.next.WithGroup(name)
	}
	return h
}
