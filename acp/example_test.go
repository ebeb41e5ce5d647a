package acp_test

import (
	"bufio"
	"context"
	"fmt"
	"net"

	"github.com/modelpin/modelpin/acp"
)

func Example() {
	client, agent := net.Pipe()
	go func() { // in place of an agent's stdin and stdout
		defer func() { _ = agent.Close() }()
		_, _ = bufio.NewReader(agent).ReadString('\n')
		_, _ = fmt.Fprintln(agent, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s1",`+
			`"update":{"sessionUpdate":"notice","title":"Starting"}}}`)
		_, _ = fmt.Fprintln(agent, `{"jsonrpc":"2.0","id":1,"result":{"sessionId":"s1"}}`)
	}()

	conn := acp.NewConn(client, client, acp.Handler{
		Update: func(update *acp.Update) { fmt.Println(update.Kind, update.Title) },
	})
	wait, err := conn.Send(acp.MethodNewSession, acp.OpenRequest{Cwd: "/"}, func(result []byte) error {
		fmt.Printf("result %s\n", result)
		return nil
	})
	if err == nil {
		err = wait(context.Background())
	}
	fmt.Println(err)
	// Output:
	// notice Starting
	// result {"sessionId":"s1"}
	// <nil>
}
