// A plain HTTP API, for `httpServers`. It records every write, and its reads are what runs poll, recheck and verify.
import { setTimeout as sleep } from "node:timers/promises";
import Fastify from "fastify";
import type { Click, Write } from "./evidence.js";
import { WRITE_MS } from "./project.js";

export async function startLedger(clicks: Click[]) {
  const writes: Write[] = [];
  const polls = new Map<string, number>();
  const refused = new Set<string>();
  const app = Fastify({ forceCloseConnections: true });

  app.post<{ Body: { target: string; refuseOnce?: true } }>("/entries", async ({ body, headers }, reply) => {
    const [run, step, word] = body.target.split("/") as [string, string, string?];
    if (body.refuseOnce && !refused.has(run)) {
      refused.add(run);
      return reply.code(409).send({ error: "Not just now." });
    }
    writes.push({ run, step, word, at: Date.now(), key: String(headers["idempotency-key"]) });
    await sleep(WRITE_MS);
    return {};
  });

  app.get<{ Params: { run: string } }>("/runs/:run", async ({ params: { run } }) => {
    await sleep(WRITE_MS / 2);
    const hasVote = clicks.some((click) => click.run === run && click.label === "Approve");
    return { isWritten: writes.some((write) => write.run === run), version: hasVote ? "new" : "old" };
  });

  app.get<{ Params: { run: string } }>("/polls/:run", async ({ params: { run } }) => {
    polls.set(run, (polls.get(run) ?? 0) + 1);
    return { count: polls.get(run) };
  });

  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  const tools = { add: "POST /entries", look: "GET /runs/{run}", poll: "GET /polls/{run}" };
  return { config: { url, tools }, writes, stop: () => app.close() };
}
