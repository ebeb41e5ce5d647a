package driver_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"net"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller/sellertest"
)

func Example() {
	ctx := context.Background()
	// The test kit stands in for a real command, such as driver.Command{Args: []string{"codex-acp"}}.
	kit := sellertest.Start(sellertest.Script{})
	defer kit.Close()
	job := kit.Job()
	command, err := job.Agent.Plan(agents.Request{Env: job.Env})
	if err != nil {
		log.Fatal(err)
	}
	agent, err := driver.Start(ctx, command)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = agent.Close(ctx) }()
	session, err := agent.NewSession(ctx, driver.SessionOptions{})
	if err != nil {
		log.Fatal(err)
	}

	_, err = session.Bind(ctx, engine.Selection{Model: "huge"})
	fmt.Println(err)

	bound, err := session.Bind(ctx, engine.Selection{Model: "large"})
	if err != nil {
		log.Fatal(err)
	}
	turn, err := bound.Prompt(ctx, "Say hello", func(update *acp.Update) { fmt.Printf("%s\n", update.Text) })
	fmt.Println(turn.StopReason, turn.Evidence, err)
	// Output:
	// model "huge" is not offered by sellertest 1, so no prompt was sent; it offers small, large
	// Hello
	// end_turn bound <nil>
}

func ExampleProxy() {
	const shows = `{"jsonrpc":"2.0","id":%d,"result":{"sessionId":"s1","configOptions":` +
		`[{"id":"model","type":"select","currentValue":%q,"options":[{"value":"opus"}]}]}}` + "\n"
	client, agent := net.Pipe()
	go func() { // in place of an agent that binds another model than it is told to
		defer func() { _ = agent.Close() }()
		requests := bufio.NewScanner(agent)
		for i, current := range []string{"sonnet", "claude-opus-4-6"} {
			requests.Scan()
			_, _ = fmt.Fprintf(agent, shows, i+1, current)
		}
	}()

	var session *driver.Session
	conn := acp.NewConn(client, client, acp.Handler{Update: func(update *acp.Update) {
		if session != nil && update.SessionID == session.ID() {
			session.Observe(update)
		}
	}})
	ctx := context.Background()
	wait, err := conn.Send(acp.MethodNewSession, acp.OpenRequest{Cwd: "/"}, func(result []byte) (err error) {
		session, err = driver.Proxy{Peer: conn}.Attach(result, driver.SessionOptions{})
		return err
	})
	if err == nil {
		err = wait(ctx)
	}
	if err == nil {
		_, err = session.Bind(ctx, engine.Selection{Model: "opus"})
	}
	fmt.Println(err)
	// Output: asked for "opus", but the agent bound "claude-opus-4-6"; no prompt was sent
}
