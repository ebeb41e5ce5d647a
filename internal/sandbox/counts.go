package sandbox

import (
	"maps"
	"slices"
	"sync"
)

const (
	// maxHosts bounds a receipt, since a task can make up names without end. It holds for the hosts that were reached and
	// those that were blocked apart, so that made-up names cannot crowd out a host that was reached.
	maxHosts = 100
	// otherHosts counts the requests past maxHosts, and those that named no host at all.
	otherHosts = "other"
)

type counts struct {
	mu               sync.Mutex
	reached, blocked map[string]int
}

func (c *counts) add(host string, blocked bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reached == nil {
		c.reached, c.blocked = map[string]int{}, map[string]int{}
	}
	hosts := c.reached
	if blocked {
		hosts = c.blocked
	}
	if hosts[host] == 0 && len(hosts) >= maxHosts {
		host = otherHosts
	}
	hosts[host]++
}

func (c *counts) take() (all []HostCount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts := slices.AppendSeq(slices.Collect(maps.Keys(c.reached)), maps.Keys(c.blocked))
	slices.Sort(hosts)
	for _, host := range slices.Compact(hosts) {
		all = append(all, HostCount{host, c.reached[host], c.blocked[host]})
	}
	c.reached, c.blocked = nil, nil
	return all
}
