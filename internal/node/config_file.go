package node

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/internal/userfile"
)

// LoadConfig reads a file over the defaults. Its relative paths start at its own folder.
func LoadConfig(path string) (Config, error) {
	data, err := userfile.Read(path, maxConfig)
	if err != nil {
		return Config{}, err
	}
	if len(bytes.TrimSpace(data)) == 0 { // the defaults have no launcher and no key
		return Config{}, fmt.Errorf("%s is empty; to run on the defaults, name no file", path)
	}
	c := Defaults()
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&c); err != nil {
		return Config{}, locate(path, string(data), err)
	}
	if c.Version != configVersion {
		return Config{}, fmt.Errorf("%s is of version %d, and this release knows version %d", path, c.Version, configVersion)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		err = c.anchor(dir)
	}
	return c, err
}

var (
	digitFirst  = regexp.MustCompile(`^\d`)
	settingName = regexp.MustCompile(`^\s*([a-z_]+)\s*=`)
)

// locate names the line of a fault. It does not quote the line, which may hold a password.
func locate(path, text string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		if key := unknown.Errors[0].Key(); len(key) > 3 && key[1] == "wire" && digitFirst.MatchString(key[3]) {
			return fmt.Errorf(`%s, line %d: TOML reads the dot in this model's name as the start of another table; quote the name, as in [agents.wire."%s.%s"]`,
				path, line, key[2], key[3])
		}
		return fmt.Errorf("%s, line %d: %q is not a setting; check its spelling, and that general settings come before the first [[agents]]",
			path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	lines := strings.Split(text+"\n", "\n")
	// The decoder gives no place for a number that a setting refuses, but that line alone fails in the same way.
	at := slices.IndexFunc(lines, func(line string) bool { return fmt.Sprint(toml.Unmarshal([]byte(line), &Config{})) == err.Error() })
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		at = line - 1
	}
	if at < 0 {
		return fmt.Errorf("%s: %w", path, err)
	}
	if strings.ContainsAny(lines[at], "\u00a0\u2018\u2019\u201c\u201d") {
		err = fmt.Errorf("%w; the line has a no-break space or a curly quote, as pasted text may", err)
	}
	if setting := settingName.FindStringSubmatch(lines[at]); setting != nil {
		err = fmt.Errorf("%s: %w", setting[1], err)
	}
	return fmt.Errorf("%s, line %d: %w", path, at+1, err)
}
