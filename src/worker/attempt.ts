// One claimed task, from starting the command to the last report.
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../../engine/async/backoff.js";
import type { Claim, ReportBody, ReportName, Standing, Worker } from "../api/worker-schemas.js";
import { type Child, type Command, startChild } from "./child.js";
import { type Client, Refused } from "../client.js";
import type { Format } from "./formats.js";
import { Output } from "./output.js";

export interface Setup {
  client: Client;
  worker: Worker;
  command: Command;
  format: Format;
  /** The worker has been asked to stop. */
  stopping: AbortSignal;
}

/** Each activity is a message in Slack, so the pause between them doubles. */
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 60_000;
/** How long a worker that is stopping waits for the server to take its last report. */
const LAST_REPORT_WITHIN = 20_000;

const STOPPED = "The worker was stopped before its command ended. Some of the work may have been done.";

class ClaimLost extends Error {}

export class Attempt {
  /** Aborted when nothing more is to be sent, with the reason. */
  private readonly over = new AbortController();

  constructor(
    private readonly setup: Setup,
    private readonly claim: Claim,
  ) {}

  /** Resolves to what became of the task. Rejects if this worker cannot go on. */
  async run(): Promise<{ isCompleted: boolean; text: string }> {
    const { signal } = this.over;
    const beating = this.beat().catch((error: unknown) => this.over.abort(error));
    try {
      return await this.work(await this.start());
    } catch (thrown) {
      const error: unknown = signal.aborted ? signal.reason : thrown;
      const isLost = error instanceof ClaimLost || (error instanceof Refused && error.status === 409);
      if (!isLost) throw error;
      return { isCompleted: false, text: `Stopped. ${error.message}` };
    } finally {
      this.over.abort();
      await beating;
    }
  }

  private async start(): Promise<Child> {
    const { command } = this.setup;
    const { run, task, prompt } = this.claim;
    const env = { ...command.env, THREADRUN_RUN: run, THREADRUN_TASK: task };
    try {
      return await startChild({ ...command, env }, prompt);
    } catch (error) {
      // Nothing ran, so another worker may safely have it.
      await this.report("release", {});
      throw error;
    }
  }

  private async work(child: Child): Promise<{ isCompleted: boolean; text: string }> {
    const { format, command, stopping } = this.setup;
    const output = new Output(child, format, command.cwd);
    const running = new AbortController();
    const giveUp = (): void => this.over.abort(new ClaimLost("The server did not take the last report."));
    let isStopped = false;
    const stop = (): void => {
      isStopped = !running.signal.aborted;
      child.stop();
      setTimeout(giveUp, LAST_REPORT_WITHIN);
    };
    if (stopping.aborted) stop();
    if (this.over.signal.aborted) child.stop();
    stopping.addEventListener("abort", stop, { signal: this.over.signal });
    this.over.signal.addEventListener("abort", () => child.stop());

    const relaying = this.relay(output, running.signal).catch((error: unknown) => this.over.abort(error));
    const exit = await child.ended;
    running.abort();
    await relaying;

    const failure = output.failure(isStopped ? STOPPED : exit);
    await this.show(output.lastActivity(failure !== undefined));
    const error = failure ?? (await this.complete(output));
    if (error) await this.report("fail", error);
    return { isCompleted: !error, text: error ? `Failed. ${error.error.split("\n")[0]}` : "Completed." };
  }

  /** Resolves to a failure if the result cannot be given whole. */
  private async complete(output: Output): Promise<ReportBody<"fail"> | undefined> {
    const completion = output.completion();
    if ("error" in completion) return completion;
    try {
      await this.report("complete", completion);
      return undefined;
    } catch (error) {
      if (!(error instanceof Refused && [400, 413].includes(error.status))) throw error;
      return { error: `The command succeeded, but its output was refused. ${error.message}` };
    }
  }

  private async relay(output: Output, running: AbortSignal): Promise<void> {
    for (let shown = 0; !running.aborted;) {
      const activity = output.activity();
      await this.show(activity);
      if (activity?.text) shown++;
      await sleep(backoff(shown, FIRST_PAUSE, LONGEST_PAUSE), undefined, { signal: running }).catch(() => {});
    }
  }

  private async show(activity: ReportBody<"activity"> | undefined): Promise<void> {
    try {
      if (activity) await this.report("activity", activity);
    } catch (error) {
      // The task has had all the activities that it may have.
      if (!(error instanceof Refused && error.status === 429)) throw error;
    }
  }

  private async beat(): Promise<void> {
    const { client, worker } = this.setup;
    const { signal } = this.over;
    for (;;) {
      await sleep(worker.heartbeatMs, undefined, { signal });
      const { claim } = await client.send<Standing>(`POST /workers/${worker.id}/heartbeat`, {}, signal);
      if (claim?.id !== this.claim.id || claim.state === "cancelled")
        throw new ClaimLost("The task was canceled, ran out of time, or went to another worker.");
      if (claim.state === "stale") await this.send("reclaim", {});
    }
  }

  /** A claim that went stale meanwhile is taken up again, if nobody has replaced it. */
  private async report<Name extends ReportName>(name: Name, body: ReportBody<Name>): Promise<void> {
    try {
      await this.send(name, body);
    } catch (error) {
      if (!(error instanceof Refused && error.status === 409)) throw error;
      await this.send("reclaim", {});
      await this.send(name, body);
    }
  }

  private send(name: ReportName, body: object): Promise<Standing> {
    const { client, worker } = this.setup;
    return client.send(`POST /workers/${worker.id}/claims/${this.claim.id}/${name}`, body, this.over.signal);
  }
}
