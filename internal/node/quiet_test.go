package node

import (
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestALibrarysErrorIsLoggedOnceInTenSecondsAndItsCommentaryNever(t *testing.T) {
	var out strings.Builder
	handler := newQuiet(slog.New(slog.NewTextHandler(&out, nil))).WithAttrs([]slog.Attr{slog.Int("queue", 1)})
	slog.New(handler).Info("started")
	for second := range int64(25) {
		if err := handler.Handle(t.Context(), slog.NewRecord(time.Unix(second, 0), slog.LevelError, "down", 0)); err != nil {
			t.Fatal(err)
		}
	}
	if strings.Count(out.String(), "down") != 3 || strings.Contains(out.String(), "started") {
		t.Errorf("the log is:\n%s", &out)
	}
}
