package agents

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/agentfile"
)

// openCodeRule says what happens when a tool is used on something that matches a pattern. Of an agent's rules,
// the last that matches counts: first come opencode's own, then the configuration's, then the agent's.
type openCodeRule struct{ tool, pattern, action string }

// openCodeRules reads the settings "permission" and "tools" in their order.
type openCodeRules []openCodeRule

type openCodeRuleSettings struct {
	Permission openCodeRules `json:"permission"`
	Tools      openCodeRules `json:"tools"` // the older form
}

func (s openCodeRuleSettings) rules() openCodeRules { return slices.Concat(s.Tools, s.Permission) }

// UnmarshalJSON goes by way of YAML, which keeps the order of names and is what an agent's own file is in.
func (r *openCodeRules) UnmarshalJSON(text []byte) error {
	plain := jsontext.Value(bytes.Clone(text))
	var node yaml.Node
	if err := cmp.Or(plain.Format(jsontext.AllowDuplicateNames(true), jsontext.SpaceAfterColon(true)), yaml.Unmarshal(plain, &node)); err != nil {
		return err
	}
	*r = rulesOf(node.Content[0])
	return nil
}

func rulesOf(node *yaml.Node) (rules openCodeRules) {
	add := func(tool, pattern, action string) {
		if older := map[string]string{"true": "allow", "false": "deny"}[action]; older != "" {
			if action = older; tool == "write" || tool == "patch" {
				tool = "edit"
			}
		}
		if action == "allow" || action == "ask" || action == "deny" {
			rules = append(rules, openCodeRule{tool, pattern, action})
		}
	}
	add("*", "*", node.Value)
	for pair := range slices.Chunk(node.Content[:len(node.Content)&^1], 2) {
		add(pair[0].Value, "*", pair[1].Value)
		for inner := range slices.Chunk(pair[1].Content[:len(pair[1].Content)&^1], 2) {
			add(pair[0].Value, inner[0].Value, inner[1].Value)
		}
	}
	return rules
}

func (c *openCodeConfig) addAgent(file agentfile.Subagent) {
	if c.Agents == nil {
		c.Agents = map[string]openCodeAgent{}
	}
	agent := c.Agents[file.Name]
	agent.Mode, agent.unclear = cmp.Or(file.Mode, agent.Mode), agent.unclear || !file.Understood
	agent.Permission = slices.Concat(agent.Permission, rulesOf(&file.Tools), rulesOf(&file.Permission))
	c.Agents[file.Name] = agent
}

func (o openCode) builtInAgents() []string {
	return slices.Concat(o.modes, []string{"general", "explore"})
}

// covers reports whether a tool's name in a rule, which may end in a wildcard, stands for other too.
func covers(name, other string) bool {
	start, wild := strings.CutSuffix(name, "*")
	return name == other || wild && strings.HasPrefix(other, start)
}

// builtInRules returns opencode's own rules for an agent, as far as they can lead to a question or a denial.
func builtInRules(agent string) openCodeRules {
	outside := openCodeRule{"external_directory", "*", "ask"}
	if agent == "explore" {
		return openCodeRules{outside}
	}
	return openCodeRules{outside, {"doom_loop", "*", "ask"},
		{"read", "*", "allow"}, {"read", "*.env", "ask"}, {"read", "*.env.*", "ask"}, {"read", "*.env.example", "allow"}}
}

// forbidding returns those of a project's rules that cannot loosen the rules before them. So an exception to the
// project's own denial stays, unless the user or opencode has a stricter rule for that tool.
func (r openCodeRules) forbidding(l *launch, before openCodeRules) (kept openCodeRules) {
	strictness := map[string]int{"allow": 0, "ask": 1, "deny": 2}
	strictest := map[string]int{}
	for _, rule := range slices.Concat(before, openCodeRules{{"question", "*", "deny"}, {"plan_*", "*", "deny"}}) {
		strictest[rule.tool] = max(strictest[rule.tool], strictness[rule.action])
	}
	forbids := false
	for _, rule := range r {
		loosens := rule.action != "deny" && strings.ContainsAny(strings.TrimSuffix(rule.tool, "*"), "*? ")
		for tool, level := range strictest {
			loosens = loosens || level > strictness[rule.action] && (covers(tool, rule.tool) || covers(rule.tool, tool) && (rule.action != "ask" || !builtInDenial(tool)))
		}
		switch {
		case loosens && rule.tool == "read" && rule.pattern == "*" && rule.action == "allow" && !before.forbids("read"):
			kept = append(append(kept, rule), builtInRules("")[3:]...) // a project that denies all but reading
		case loosens:
			l.leaveOut("the project's permission rules that could loosen yours or opencode's")
		case forbids || rule.action != "allow":
			// A brace would have opencode put a variable or a file in its place, and ? matches one too.
			plain := strings.NewReplacer("{env:HOME}", "~", "{", "?")
			kept, forbids = append(kept, openCodeRule{plain.Replace(rule.tool), plain.Replace(rule.pattern), rule.action}), true
		}
	}
	return kept
}

func builtInDenial(tool string) bool { return tool == "question" || tool == "plan_*" }

// forbids reports whether r has a rule for tool beyond opencode's own.
func (r openCodeRules) forbids(tool string) bool {
	return slices.ContainsFunc(r, func(rule openCodeRule) bool {
		return covers(rule.tool, tool) && rule.action != "allow" && !slices.Contains(builtInRules(""), rule)
	})
}

// settled answers the questions in r as the job's permissions would, for each tool that has one.
func (r openCodeRules) settled(permissions driver.Permissions) (settled openCodeRules) {
	for _, rule := range r {
		if !slices.ContainsFunc(r, func(other openCodeRule) bool {
			return other.action == "ask" && (covers(other.tool, rule.tool) || covers(rule.tool, other.tool))
		}) {
			continue
		}
		if rule.action != "ask" {
			settled = append(settled, rule)
			continue
		}
		if rule.action = "deny"; permissions == driver.PermitAll {
			rule.action = "allow"
		}
		settled = append(settled, rule)
		for _, tool := range []string{"read", "grep", "glob"} {
			if covers(rule.tool, tool) && cmp.Or(permissions, driver.PermitRead) == driver.PermitRead {
				settled = append(settled, openCodeRule{tool, rule.pattern, "allow"})
			}
		}
	}
	return settled
}

// questions returns the rules by which a fork asks more than opencode. Its profile adds edits where tools are restricted.
func (o openCode) questions(l *launch) (rules openCodeRules) {
	for _, tool := range o.asks {
		rules = append(rules, openCodeRule{tool, "*", "ask"})
	}
	if len(rules) > 0 && l.restricted() {
		rules = append(rules, openCodeRule{"edit", "*", "ask"})
	}
	return rules
}

// setRules gives each agent the project's rules that forbid. It also settles a subagent's questions, which
// opencode never forwards, so that the turn would hang.
func (o openCode) setRules(l *launch, user, project openCodeConfig, overlay *agentfile.Document) {
	_, usersBuild := user.Agents["build"]
	_, projectsBuild := project.Agents["build"]
	if usersBuild || projectsBuild { // Kilo takes this name for its default too, and would let either entry replace the other
		o.modes = slices.Concat([]string{"build"}, o.modes[1:])
	}
	names := slices.AppendSeq(o.builtInAgents(), maps.Keys(user.Agents))
	if !l.distrusts() {
		names = slices.AppendSeq(names, maps.Keys(project.Agents))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		own, theirs := user.Agents[name], project.Agents[name]
		if _, defined := project.Agents[name]; own.Disabled || slices.Contains([]string{"title", "summary", "compaction"}, name) ||
			l.Sandboxed && !slices.Contains(o.builtInAgents(), name) && (!defined || l.distrusts()) {
			continue
		}
		before := slices.Concat(builtInRules(name), user.rules(), own.rules())
		all := slices.Concat(builtInRules(name), user.rules(), project.rules(), own.rules(), theirs.rules())
		var added openCodeRules
		if l.distrusts() {
			added = slices.Concat(project.rules(), theirs.rules()).forbidding(l, before)
			if name == "plan" || name == "ask" || name == "explore" { // opencode's own denials for these must stay
				added = slices.DeleteFunc(added, func(rule openCodeRule) bool { return covers(rule.tool, "edit") && rule.action != "deny" })
			}
			all = slices.Concat(before, added)
		}
		if l.Sandboxed {
			added = all[len(builtInRules(name)):]
		}
		if !slices.Contains(o.modes, name) && cmp.Or(theirs.Mode, own.Mode) != "primary" && !own.unclear && !theirs.unclear {
			added = slices.Concat(added, slices.Concat(o.questions(l), all).settled(l.Permissions))
		}
		added.append(overlay, name)
	}
}

// append puts r after all of an agent's rules. opencode merges rules by name and keeps each name's first place, so
// each tool gets a name that no file has: a last " *" matches nothing too. Since that name can stand only once,
// wildcards go first, and a tool gets all the rules that cover it.
func (r openCodeRules) append(overlay *agentfile.Document, agent string) {
	var tools []string
	for _, rule := range r {
		tools = append(tools, rule.tool)
	}
	slices.SortFunc(tools, func(a, b string) int {
		exact := func(name string) int { return len(name) - min(strings.Count(name, "*"), 1)<<16 }
		return cmp.Or(cmp.Compare(exact(a), exact(b)), cmp.Compare(a, b))
	})
	table := []byte("{")
	for _, tool := range slices.Compact(tools) {
		var members [][]byte
		seen := map[string]bool{}
		for _, rule := range slices.Backward(r) {
			if covers(rule.tool, tool) && !seen[rule.pattern] && !seen["*"] {
				seen[rule.pattern], members = true, append(members, member(rule.pattern, quote(rule.action)))
			}
		}
		slices.Reverse(members)
		table = append(append(table, member(tool+" *", slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")))...), ',')
	}
	if len(tools) > 0 {
		overlay.Lay("the rules", slices.Concat([]byte(`{"agent":{`), quote(agent), []byte(`:{"permission":`), table, []byte("}}}}")))
	}
}

func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces what is not UTF-8
	return quoted
}

func member(name string, value []byte) []byte { return slices.Concat(quote(name), []byte(":"), value) }
