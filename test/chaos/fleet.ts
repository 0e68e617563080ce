// Three real servers, each restarted whenever it ends, behind a load balancer that knows which are ready.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import type { Playground } from "../../playground/index.js";
import { type Child, eventually, launch } from "./children.js";
import { tokenOf } from "./project.js";

interface Server extends Child {
  url: string;
  state: "starting" | "ready" | "paused" | "ending";
}

export class Fleet {
  readonly servers = new Set<Server>();
  /** Servers that ended although nobody had told them to. */
  readonly crashes: string[] = [];
  #turn = 0;
  #isStopped = false;

  constructor(
    private readonly slack: Playground,
    private readonly setup: {
      build: string;
      project: string;
      scratch: string;
      env: Record<string, string>;
      hasRealLimits: boolean;
    },
  ) {}

  get ready() {
    return [...this.servers].filter(({ state }) => state === "ready");
  }

  async start() {
    for (const seat of [0, 1, 2]) void this.#keepFilled(seat);
    await this.whenReady(3);
  }

  whenReady(count: number) {
    return eventually(`${count} ready servers`, () => this.ready.length >= count);
  }

  end(server: Server, signal: "SIGKILL" | "SIGTERM") {
    server.state = "ending";
    server.child.kill(signal);
    return server.exited;
  }

  /** Slack goes on sending to it, as it would before a health check notices. */
  async pause(server: Server, ms: number) {
    server.state = "paused";
    server.child.kill("SIGSTOP");
    await sleep(ms);
    server.child.kill("SIGCONT");
    if (server.state === "paused") server.state = "ready";
  }

  api(user: string, method: string, path: string, body?: object) {
    return this.request(user, method, `/api${path}`, body);
  }

  /** Repeats the request under one idempotency key until a server gives a clear answer, as a client would. */
  request(user: string, method: string, path: string, body?: object) {
    const headers = {
      authorization: `Bearer ${tokenOf(user)}`,
      "idempotency-key": randomUUID(),
      ...(body && { "content-type": "application/json" }),
    };
    return eventually(`an answer to ${method} ${path}`, async () => {
      const { ready } = this;
      const response = await fetch(`${ready[this.#turn++ % ready.length]!.url}${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(20_000),
      });
      const answer = { status: response.status, body: (await response.json()) as any };
      if (answer.status >= 500) throw new Error(JSON.stringify(answer));
      return answer;
    });
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([...this.servers].map((server) => this.end(server, "SIGKILL")));
  }

  async #keepFilled(seat: number) {
    const { build, project, scratch, env, hasRealLimits } = this.setup;
    const args = hasRealLimits
      ? [join(build, "dist/src/bin.js"), "serve"]
      : [join(import.meta.dirname, "quick-slack.mjs"), join(build, "dist")];
    for (;;) {
      const port = await getPort({ host: "127.0.0.1" });
      if (this.#isStopped) return;
      const log = join(scratch, `server-${seat}.log`);
      const server: Server = {
        ...launch(process.execPath, args, log, { cwd: project, env: { ...env, PORT: String(port) } }),
        url: `http://127.0.0.1:${port}`,
        state: "starting",
      };
      this.servers.add(server);
      void this.#admit(server);
      const [code] = await server.exited;
      if (server.state === "ready" || server.state === "paused" || (server.state === "ending" && code))
        this.crashes.push(`Server ${server.child.pid} ended with code ${code}; see ${log}`);
      this.servers.delete(server);
      this.#route();
    }
  }

  async #admit(server: Server) {
    const isStarting = () => this.servers.has(server) && server.state === "starting";
    while (isStarting()) {
      await sleep(200);
      const response = await fetch(`${server.url}/readyz`).catch(() => undefined);
      await response?.body?.cancel().catch(() => {});
      if (response?.ok && isStarting()) server.state = "ready";
    }
    this.#route();
  }

  #route() {
    const routed = [...this.servers].filter(({ state }) => state !== "starting");
    this.slack.deliverTo(...routed.map(({ url }) => `${url}/slack/events`));
  }
}
