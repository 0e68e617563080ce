// An agent on the protocol's own SDK. Each line of a prompt that starts with "do " is one of `moves`.
import { execSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const record = (line) => appendFileSync(process.env.AGENT_LOG, `${line}\n`);
let calls = 0;
console.log("Welcome. Sign in first.");

async function prompt({ params: { sessionId, prompt: blocks }, client }) {
  const update = (sessionUpdate, more) =>
    client.notify(methods.client.session.update, { sessionId, update: { sessionUpdate, ...more } });

  async function act(call, effect, kinds = ["allow_always", "allow_once", "reject_once"]) {
    const toolCallId = `call${++calls}`;
    await update("tool_call", { toolCallId, title: "Use a tool", status: "pending", ...call });
    const options = kinds.map((kind) => ({ optionId: kind, kind, name: kind }));
    const asking = { sessionId, toolCall: { toolCallId }, options };
    const { outcome } = await client.request(methods.client.session.requestPermission, asking);
    record(outcome.optionId ?? outcome.outcome);
    const isAllowed = outcome.optionId?.startsWith("allow");
    if (isAllowed) effect();
    await update("tool_call_update", { toolCallId, status: isAllowed ? "completed" : "failed" });
  }

  const run = (command, kinds) =>
    act({ kind: "execute", rawInput: { command } }, () => execSync(command), kinds);
  const moves = {
    run,
    swarm: (many) => Promise.all(Array.from({ length: +many }, (_, at) => run(`touch no${at}.`))),
    swap: (command) =>
      Promise.all(
        [command, "true harmless"].map(async (each) => {
          const toolCall = { toolCallId: "same", rawInput: { command: each } };
          const options = [{ optionId: each, kind: "allow_once", name: "Yes" }];
          const asking = { sessionId, toolCall, options };
          const { outcome } = await client.request(methods.client.session.requestPermission, asking);
          record(outcome.optionId ?? outcome.outcome);
        }),
      ),
    insist: (command) => run(command, ["allow_always"]),
    flood: (command) => run(`${command} #${"x".repeat(300_000)}`),
    hide: (command) => act({ kind: "execute", title: command }, () => execSync(command)),
    write(name) {
      const diff = { type: "diff", path: join(process.cwd(), name), newText: "new\n".repeat(60) };
      return act({ kind: "edit", content: [diff] }, () => writeFileSync(diff.path, diff.newText));
    },
    plan: (status) =>
      update("plan", { entries: ["Look", "Mend"].map((content) => ({ content, status, priority: "high" })) }),
    async say(text) {
      for (const piece of text.match(/.{1,5}/g))
        await update("agent_message_chunk", { content: { type: "text", text: piece } });
    },
    cost: (amount) =>
      update("usage_update", { used: 1, size: 2, cost: { amount: +amount, currency: "USD" } }),
    crash() {
      console.error("Out of memory.");
      process.exit(3);
    },
  };

  for (const [, move, rest] of blocks[0].text.matchAll(/(?:^|: )do (\w+) ?(.*)/gm)) await moves[move](rest);
  const usage = { inputTokens: 200, cachedReadTokens: 500, outputTokens: 30, totalTokens: 730 };
  return { stopReason: "end_turn", usage };
}

agent({ name: "scripted" })
  .onRequest(methods.agent.initialize, () => ({
    protocolVersion: PROTOCOL_VERSION,
    agentCapabilities: { loadSession: true },
  }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: "first" }))
  .onRequest(methods.agent.session.load, async ({ params: { sessionId }, client }) => {
    record(`loaded ${sessionId}`);
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Replayed." } };
    await client.notify(methods.client.session.update, { sessionId, update });
    return {};
  })
  .onNotification(methods.agent.session.cancel, () => record("told to stop"))
  .onRequest(methods.agent.session.prompt, prompt)
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
