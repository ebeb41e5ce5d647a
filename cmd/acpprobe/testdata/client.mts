// A client on the official TypeScript SDK, for the guard's live tests: PROMPT COMMAND ARG...
// It knows nothing of models. It prints the reply and how the turn ended, or the error.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const [text, command, ...args]: string[] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });

function print({ params: { update } }: { params: acp.SessionNotification }): void {
  if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
    process.stdout.write(update.content.text);
  }
}

async function job(peer: acp.ClientContext): Promise<void> {
  await peer.request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await peer.request("session/new", { cwd: process.cwd(), mcpServers: [] });
  const { stopReason } = await peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  console.log(`\n${stopReason}`);
}

try {
  const stream = acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
  await acp.client({ name: "test" }).onNotification("session/update", print).connectWith(stream, job);
} catch (error: unknown) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
agent.stdin.end();
await once(agent, "exit");
