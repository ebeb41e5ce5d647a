package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/acp"
)

// Permissions says which of an agent's requests to run a tool are granted. Each is granted once, never always.
type Permissions string

// The policies. The zero value is PermitRead.
const (
	PermitNone Permissions = "deny"
	PermitRead Permissions = "read" // tools of kind read, search and think
	PermitAll  Permissions = "all"
)

// UnmarshalText accepts the policies' names.
func (p *Permissions) UnmarshalText(text []byte) error {
	if !slices.Contains([]Permissions{PermitNone, PermitRead, PermitAll}, Permissions(text)) {
		return fmt.Errorf("%q is none of deny, read and all", text)
	}
	*p = Permissions(text)
	return nil
}

// MarshalText returns the policy's name.
func (p Permissions) MarshalText() ([]byte, error) { return []byte(cmp.Or(p, PermitRead)), nil }

func (p Permissions) grants(toolKind string) bool {
	switch cmp.Or(p, PermitRead) {
	case PermitAll:
		return true
	case PermitRead:
		return toolKind == "read" || toolKind == "search" || toolKind == "think"
	default:
		return false
	}
}

func (a *Agent) onPermission(request *acp.PermissionRequest) *acp.PermissionOption {
	s := a.session(request.SessionID)
	if s == nil {
		return choose(request, acp.RejectOnce)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var t *turn
	if s.bound != nil {
		t = s.bound.turn
	}
	if t != nil && t.halted != nil {
		return nil
	}
	if s.options.Permissions.grants(cmp.Or(request.Tool.Kind, s.toolKinds[request.Tool.ID])) {
		if choice := choose(request, acp.AllowOnce); choice != nil {
			return choice
		}
	}
	if t != nil {
		t.Denied++
	}
	return choose(request, acp.RejectOnce) // Codex ends its turn on "cancelled", so that is the last resort
}

func choose(request *acp.PermissionRequest, kind string) *acp.PermissionOption {
	if i := slices.IndexFunc(request.Options, func(o acp.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
		return &request.Options[i]
	}
	return nil
}

// noteTool remembers a tool call's kind, which a permission request need not repeat. s.mu is held.
func (s *Session) noteTool(tool acp.ToolCall) {
	const maxOpen, maxName = 1024, 256
	switch {
	case tool.Status == "completed" || tool.Status == "failed":
		delete(s.toolKinds, tool.ID)
	case tool.Kind != "" && len(tool.ID) <= maxName:
		if s.toolKinds == nil || len(s.toolKinds) >= maxOpen {
			s.toolKinds = map[string]string{} // a forgotten kind is denied, unless all are granted
		}
		s.toolKinds[tool.ID] = strings.Clone(tool.Kind[:min(len(tool.Kind), maxName)])
	}
}
