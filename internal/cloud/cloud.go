// Package cloud holds what the gateway must know of Bedrock and Vertex, apart from their makers' libraries.
// Those are large, so only package agents/clouds links them.
package cloud

import "github.com/modelpin/modelpin/internal/gateway"

// Libraries reach the clouds as a user's variables say. Neither method uses the network.
type Libraries interface {
	Bedrock(User) (Access, error)
	Vertex(User) (Access, error)
}

// User is how a user has set an agent up.
type User struct {
	Getenv func(string) string
	Home   string
}

// Access is a way into a cloud.
type Access struct {
	Provider gateway.Provider
	// Region and Project are those that the agent would have found in files that it may no longer be able to read.
	Region, Project string
}
