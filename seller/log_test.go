package seller_test

import (
	stdslog "log/slog"
	"strings"
	"testing"

	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/seller"
)

func TestTheBridgeKeepsLevelsGroupsAndValues(t *testing.T) {
	var log strings.Builder
	logger := seller.NewLogger(stdslog.NewJSONHandler(&log, nil)).With("job", 7).WithGroup("agent")
	logger.Debug("not shown")
	logger.Warn("slow", slog.Group("turn", "tools", 2), "done", true)
	_, record, _ := strings.Cut(log.String(), `"level":`)
	equal(t, "record", `"WARN","msg":"slow","job":7,"agent":{"turn":{"tools":2},"done":true}}`+"\n", record)
}
