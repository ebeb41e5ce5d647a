package profilefile

// Tree is an agent's settings, whose shape only the agent knows. It is an alias so that decoded tables are trees too.
type Tree = map[string]any

// Get returns the setting at path, or nil.
func Get(tree Tree, path ...string) any {
	var value any = tree
	for _, step := range path {
		table, _ := value.(Tree)
		value = table[step]
	}
	return value
}

// Put sets the setting at path, and makes the tables on the way to it.
func Put(tree Tree, value any, path ...string) {
	for i := len(path) - 1; i > 0; i-- {
		value = Tree{path[i]: value}
	}
	Merge(tree, Tree{path[0]: value})
}

// Remove takes out the setting at path, if it is there.
func Remove(tree Tree, path ...string) {
	table, _ := Get(tree, path[:len(path)-1]...).(Tree)
	delete(table, path[len(path)-1])
}

// Merge lays over on base. Tables merge member by member, and any other value of over's wins.
func Merge(base, over Tree) {
	for name, value := range over {
		below, belowIsTable := base[name].(Tree)
		if above, ok := value.(Tree); ok && belowIsTable {
			Merge(below, above)
		} else {
			base[name] = value
		}
	}
}

// FillTree returns a copy of tree with the placeholders in its names and strings filled in.
// It leaves out each setting with a placeholder that has no value.
func FillTree(tree Tree, fill Filler) Tree {
	filled := Tree{}
	for name, value := range tree {
		name, named := Text(name).Fill(fill)
		if value, whole := fillValue(value, fill); named && whole {
			filled[name] = value
		}
	}
	return filled
}

func fillValue(value any, fill Filler) (_ any, whole bool) {
	switch value := value.(type) {
	case string:
		return Text(value).Fill(fill)
	case Tree:
		filled := FillTree(value, fill)
		return filled, len(filled) > 0 || len(value) == 0
	case []any:
		filled := make([]any, len(value))
		for i := range value {
			if filled[i], whole = fillValue(value[i], fill); !whole {
				return nil, false
			}
		}
		return filled, true
	}
	return value, true
}
