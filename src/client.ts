// The API, from the side of a command that talks to a server.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../engine/async/backoff.js";
import { parseJson, stringifyJson } from "../engine/workflow/json-text.js";
import { readText } from "./project/files.js";
import { withDotEnv } from "./project/variables.js";

const ANSWER_WITHIN = 20_000;
const LONGEST_PAUSE = 3000;

/** The server heard the request and will not do it. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export class Client {
  private isCutOff = false;

  constructor(
    private readonly url: string,
    private readonly token: string,
    private readonly say: (line: string) => void,
  ) {}

  /** Tries until the server answers or `signal` aborts, under one key, so a restart loses and repeats nothing. */
  async send<Answer>(
    route: `${"GET" | "POST" | "DELETE"} ${string}`,
    body: object | undefined,
    signal: AbortSignal,
    key: string = randomUUID(),
  ): Promise<Answer> {
    for (let failures = 0; ; failures++) {
      try {
        const answer = await this.once(route, body, key, signal);
        if (this.isCutOff) this.say("The server is answering again.");
        this.isCutOff = false;
        return answer as Answer;
      } catch (error) {
        if (error instanceof Refused || signal.aborted) throw error;
        const { message } = ((error as Error).cause ?? error) as Error;
        if (!this.isCutOff) this.say(`No answer from ${this.url} (THREADRUN_URL); trying on. ${message}`);
        this.isCutOff = true;
        await sleep(backoff(failures, 250, LONGEST_PAUSE), undefined, { signal });
      }
    }
  }

  private async once(
    route: string,
    body: object | undefined,
    key: string,
    signal: AbortSignal,
  ): Promise<unknown> {
    const [method, path] = route.split(" ");
    // AbortSignal.any would leave a trace of every request on the long-lived signal.
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, ANSWER_WITHIN);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    try {
      const response = await fetch(`${this.url}/api${path}`, {
        method,
        body: body && stringifyJson(body),
        redirect: "manual",
        signal: attempt.signal,
        headers: {
          authorization: `Bearer ${this.token}`,
          "content-type": "application/json",
          "idempotency-key": key,
        },
      });
      const { ok, status, headers } = response;
      const text = await response.text();
      const answer = headers.get("content-type")?.includes("json") ? (parseJson(text) as object) : undefined;
      // Slack's way of refusing, which the playground shares, on the port that is this client's default.
      if (ok && answer && "ok" in answer && answer.ok === false)
        throw new Refused(
          404,
          `${this.url} is a Slack, and not Threadrun's API. Set THREADRUN_URL to the API's address, which threadrun dev prints.`,
        );
      if (ok && (answer || status === 204)) return answer;
      const { detail } = (answer ?? {}) as { detail?: string };
      if (status >= 500) throw new Error(detail ?? `It answered ${status}.`);
      throw new Refused(
        status,
        detail ?? `${this.url} answered ${status}, and not as Threadrun does. Check THREADRUN_URL.`,
      );
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }
}

export async function connectionFor(dir: string): Promise<{ url: string; token: string }> {
  const file = join(dir, ".env");
  const env = withDotEnv(existsSync(file) ? await readText(file) : "", process.env);
  const token = env.THREADRUN_TOKEN?.trim();
  if (!token || !/^[ -~]+$/.test(token)) {
    throw new Error(
      "THREADRUN_TOKEN does not hold a token. Set it, in the environment or in .env, to one from api.tokens.",
    );
  }
  const url = (env.THREADRUN_URL?.trim() ?? `http://127.0.0.1:${env.PORT ?? 3000}`).replace(
    /(\/api)?\/*$/,
    "",
  );
  if (!/^https?:\/\/[^@]+$/i.test(url) || !URL.canParse(url))
    throw new Error("THREADRUN_URL is not a server's address. Write it like https://threadrun.example.com.");
  return { url, token };
}
