package cli

import (
	"errors"
	"io/fs"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/userfile"
	"github.com/modelpin/modelpin/seller/offer"
)

const maxKeyFile = 4 << 10

// ReadKey reads the file of --sign-key. With no path, there is no key.
func ReadKey(path string) (key *offer.Key, err error) {
	if path == "" {
		return nil, nil
	}
	data, err := userfile.Read(path, maxKeyFile)
	if errors.Is(err, fs.ErrNotExist) { // the path is not shown: it may be the key itself
		err = errors.New("no such file; it takes the path of a file that holds the key")
	}
	if err == nil {
		key, err = offer.ParseKey(data)
	}
	return key, InFlag("sign-key", err)
}

// ReadEvent makes a file that cannot be opened a usage error, and one that can be no event a refusal.
func ReadEvent(name, path string, code engine.Code) ([]byte, error) {
	data, err := userfile.Read(path, offer.MaxEventBytes)
	if _, unopened := errors.AsType[*fs.PathError](err); err == nil || unopened {
		return data, err
	}
	return nil, engine.Errorf(code, "the %s cannot be used (%w), so no agent was started", name, err)
}
