package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/profilefile"
	"github.com/modelpin/modelpin/internal/userfile"
)

const maxProfile = 256 << 10

// Load reads a profile from a TOML file, whose format docs/profiles.md describes. An error names the file and
// the line. A profile decides which command runs and where the user's key goes, so load only one that you trust.
func Load(path string) (Profile, error) {
	text, err := userfile.Read(path, maxProfile)
	if err != nil {
		return Profile{}, err
	}
	file, err := profilefile.Parse(path, text)
	if err != nil {
		return Profile{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Profile{}, fmt.Errorf("%s: %w", path, err)
	}
	profile := fromFile(file)
	for _, commands := range [][]string{profile.Command[:1], profile.Programs} {
		for i, command := range commands {
			if filepath.Base(command) != command { // a bare name is for PATH
				commands[i] = anchor(dir, command)
			}
		}
	}
	for i, mount := range profile.Mounts {
		profile.Mounts[i] = anchor(dir, mount)
	}
	return profile, nil
}

// anchor makes a profile's path absolute, so that it never names something in the job's folder.
func anchor(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(cmp.Or(home, dir), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func fromFile(file *profilefile.File) Profile {
	profile := Profile{
		Name: file.Name, Command: slices.Clone(file.Command), Install: file.Install, Evidence: engine.EvidenceBound,
		Grade: cmp.Or(Grade(file.Grade), Listed), Programs: file.Programs, Mounts: file.Mounts, file: file,
	}
	if file.Model.Selector != "" {
		profile.Evidence = engine.EvidenceNone
	}
	return profile
}
