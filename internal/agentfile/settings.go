package agentfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/internal/profilefile"
)

// At returns the setting at a dotted path, or nil.
func At(settings profilefile.Tree, path string) any {
	return profilefile.Get(settings, strings.Split(path, ".")...)
}

// ListAt returns the setting at a dotted path, which is one string or several. It is nil only if there is no such setting.
func ListAt(settings profilefile.Tree, path string) (list []string) {
	switch value := At(settings, path).(type) {
	case string:
		return []string{value}
	case []string:
		return value
	case []any:
		list = []string{}
		for _, item := range value {
			if text, ok := item.(string); ok {
				list = append(list, text)
			}
		}
	}
	return list
}

// PutAt sets the setting at a dotted path.
func PutAt(settings profilefile.Tree, path string, value any) {
	profilefile.Put(settings, value, strings.Split(path, ".")...)
}

// AddAt adds items to the list at a dotted path.
func AddAt(settings profilefile.Tree, path string, items ...string) {
	if len(items) > 0 {
		PutAt(settings, path, slices.Concat(ListAt(settings, path), items))
	}
}

// Pick returns the settings at the dotted paths.
func Pick(settings profilefile.Tree, paths ...string) profilefile.Tree {
	picked := profilefile.Tree{}
	for _, path := range paths {
		if value := At(settings, path); value != nil {
			PutAt(picked, path, value)
		}
	}
	return picked
}

// Rest returns the dotted paths of the settings that Pick would leave, in order. An empty table is no setting.
func Rest(settings profilefile.Tree, paths ...string) []string { return restUnder(settings, "", paths) }

func restUnder(settings profilefile.Tree, prefix string, picked []string) (rest []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		path := prefix + name
		table, isTable := settings[name].(profilefile.Tree)
		switch {
		case slices.Contains(picked, path) && !strings.Contains(name, "."), isTable && len(table) == 0:
		case isTable && slices.ContainsFunc(picked, func(other string) bool { return strings.HasPrefix(other, path+".") }):
			rest = append(rest, restUnder(table, path+".", picked)...)
		default:
			rest = append(rest, path)
		}
	}
	return rest
}
