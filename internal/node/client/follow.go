package client

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/modelpin/modelpin/internal/node/store"
)

// Follow passes on a job's progress from its start, and returns the job once it is done.
func (c Client) Follow(ctx context.Context, id string, onEvent func(store.Event)) (job store.Job, err error) {
	response, err := c.send(ctx, http.MethodGet, jobPath(id)+"/events", nil, http.Header{"Accept": {"text/event-stream"}})
	if err != nil {
		return job, err
	}
	defer response.Body.Close()
	var name string
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return job, fmt.Errorf(`the node stopped answering (%w), but the job is stored; "acpseller show --wait %.12s" follows it again`, err, id)
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "event":
			name = value
		case field == "data" && name == "done":
			err := json.Unmarshal([]byte(value), &job)
			return job, err
		case field == "data" && name == "progress":
			var event store.Event
			if err := json.Unmarshal([]byte(value), &event); err != nil {
				return job, err
			}
			onEvent(event)
		}
	}
}
