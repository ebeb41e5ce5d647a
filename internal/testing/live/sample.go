package live

import (
	"hash/crc32"
	"testing"
)

// Sample returns the rows of a long table that a test runs. With -short, that is one in every few and never none, since
// each costs seconds of a real adapter. The test's name decides which, so different tests cover different rows.
func Sample[Row any](t testing.TB, every int, rows []Row) (some []Row) {
	if !testing.Short() || len(rows) == 0 {
		return rows
	}
	for i := int(crc32.ChecksumIEEE([]byte(t.Name())) % uint32(min(every, len(rows)))); i < len(rows); i += every {
		some = append(some, rows[i])
	}
	return some
}
