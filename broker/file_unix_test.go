//go:build linux || darwin

package broker

import (
	"os"
	"syscall"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
)

func TestAFIFOIsRefusedWithoutWaitingForAWriter(t *testing.T) {
	s := newSession(t)
	expect.NoError(t, os.Remove(s.path))
	expect.NoError(t, syscall.Mkfifo(s.path, 0o600))

	_, err := s.find("s1")
	wantRefusal(t, err, TranscriptUnreadable, "not a regular file")
	_, err = ReadTranscript(s.path)
	wantRefusal(t, err, TranscriptUnreadable, "not a regular file")
	wantRefusal(t, lookUp(t.Context(), NewCatalog(s.path, CatalogOptions{}), key), CatalogUnreadable, "not a regular file")
}
