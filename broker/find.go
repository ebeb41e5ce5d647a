package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"
)

const maxFolderName = 200

// plainName reports whether name is from one to limit ASCII letters, digits, - and _.
func plainName(name string, limit int) bool {
	return name != "" && len(name) <= limit &&
		!strings.ContainsFunc(name, func(r rune) bool { return !alphanumeric(r) && r != '-' && r != '_' })
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// FindTranscript reads the transcript that Claude keeps for a session that ran in cwd. Getenv is the
// agent's environment; nil means os.Getenv. A session with no transcript gives the zero Transcript.
//
// It refuses, with [TranscriptUnreadable], an id that is not a plain name, a file that is not
// regular, and a symbolic link anywhere from Claude's configuration folder down.
func FindTranscript(getenv func(string) string, cwd, sessionID string) (Transcript, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	if !plainName(sessionID, 128) || !alphanumeric(rune(sessionID[0])) {
		return Transcript{}, unreadable(fmt.Errorf(
			"session id %q must be a letter or digit followed by at most 127 letters, digits, - and _", sessionID))
	}
	path, folder, err := locate(getenv, cwd)
	if err != nil {
		return Transcript{}, unreadable(err)
	}
	var info fs.FileInfo
	for _, name := range []string{".", "projects", folder, sessionID + ".jsonl"} {
		path = filepath.Join(path, name)
		info, err = os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return Transcript{}, nil
		case err != nil:
			return Transcript{}, unreadable(fileError(path, err))
		case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a junction on Windows is irregular
			return Transcript{}, unreadable(fileError(path, errors.New("is a link, which is not followed")))
		}
	}
	return readTranscript(path, info)
}

// locate returns Claude's configuration folder, and the name of cwd's folder among its projects.
func locate(getenv func(string) string, cwd string) (config, folder string, err error) {
	config = getenv("CLAUDE_CONFIG_DIR")
	// Claude takes a chosen folder name only together with a chosen configuration folder.
	if chosen := getenv("CLAUDE_CODE_PROJECT_DIR_NAME"); config != "" && plainName(chosen, 64) {
		folder = chosen
	}
	if config == "" {
		variable := "HOME"
		if runtime.GOOS == "windows" {
			variable = "USERPROFILE"
		}
		home := getenv(variable)
		if home == "" {
			return "", "", fmt.Errorf("neither CLAUDE_CONFIG_DIR nor %s is set", variable)
		}
		config = filepath.Join(home, ".claude")
	}
	if cwd, err = canonical(cwd); err != nil {
		return "", "", err
	}
	if !filepath.IsAbs(config) {
		config = filepath.Join(cwd, config) // as the agent, which runs there, would read it
	}
	if folder == "" {
		folder = folderName(cwd)
	}
	return config, folder, nil
}

// canonical spells dir as Claude does: absolute, with links resolved if it exists, and composed on macOS.
func canonical(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if runtime.GOOS == "darwin" {
		dir = norm.NFC.String(dir)
	}
	return dir, nil
}

// folderName has to agree with JavaScript, hence the UTF-16 units and the 32-bit hash.
func folderName(dir string) string {
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = 31*hash + int32(unit)
		if alphanumeric(rune(unit)) {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= maxFolderName {
		return string(name)
	}
	return string(name[:maxFolderName]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}
