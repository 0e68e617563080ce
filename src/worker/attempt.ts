// One claimed task, from starting the command to the last report.
import type { Claim, Worker } from "../api/worker-schemas.js";
import type { Client } from "../client.js";
import { converse, EXITS_WITHIN } from "./acp/conversation.js";
import { type Child, type Command, startChild } from "./child.js";
import { ClaimLink, ClaimLost, isRefusedWith } from "./claim-link.js";
import type { Ending } from "./ending.js";
import type { Format } from "./formats.js";
import { relayOutput } from "./output.js";
import type { Repository, Worktree } from "./worktree.js";

export interface Setup {
  client: Client;
  worker: Worker;
  command: Command;
  format: Format;
  /** Set if each task gets a worktree of it. */
  repository?: Repository;
  /** The worker has been asked to stop. */
  stopping: AbortSignal;
}

/** How long a worker that is stopping waits for the server to take its last report. */
const LAST_REPORT_WITHIN = 20_000;

const STOPPED = "The worker was stopped before its command ended. Some of the work may have been done.";

export class Attempt {
  private readonly link: ClaimLink;
  private readonly canceled = new AbortController();

  constructor(
    private readonly setup: Setup,
    claim: Claim,
  ) {
    this.link = new ClaimLink(setup.client, setup.worker, claim);
  }

  /** Resolves to what became of the task. Rejects if this worker cannot go on. */
  async run(): Promise<{ isCompleted: boolean; text: string }> {
    const { link } = this;
    const beating = link.keepAlive();
    try {
      const error = await this.work();
      return { isCompleted: !error, text: error ? `Failed. ${error.split("\n")[0]}` : "Completed." };
    } catch (thrown) {
      const error: unknown = link.signal.aborted ? link.signal.reason : thrown;
      if (!(error instanceof ClaimLost || isRefusedWith(error, 409))) throw error;
      return { isCompleted: false, text: `Stopped. ${error.message}` };
    } finally {
      link.close();
      await beating;
    }
  }

  /** Resolves to the error that the task was failed with, if it was. */
  private async work(): Promise<string | undefined> {
    const { link } = this;
    const { format } = this.setup;
    const { child, folder, worktree } = await this.start();
    const ending = await (format === "acp"
      ? converse(child, link, folder, this.canceled.signal)
      : relayOutput(child, link, format, folder));
    const unreported = worktree && (await this.reportChanges(worktree));
    const error = "error" in ending ? ending.error : (unreported ?? (await this.complete(ending)));
    if (error) await link.report("fail", { error, details: ending.details });
    return error;
  }

  private async start(): Promise<{ child: Child; folder: string; worktree?: Worktree }> {
    const { command, repository } = this.setup;
    const { run, task, continues } = this.link.claim;
    const env = { ...command.env, THREADRUN_RUN: run, THREADRUN_TASK: task };
    try {
      const worktree = await repository?.worktreeFor(run, task);
      await repository?.removeSpent();
      if (continues && worktree?.isNew)
        await this.link.show({
          text: "The earlier worktree is gone, with all that was not committed in it.",
        });
      const folder = worktree?.folder ?? command.cwd;
      return { child: this.supervise(await startChild({ ...command, cwd: folder, env })), folder, worktree };
    } catch (error) {
      // Nothing ran, so another worker may safely have it.
      await this.link.report("release", {});
      throw error;
    }
  }

  /** Stops the child when the claim or the worker ends. */
  private supervise(child: Child): Child {
    const { link } = this;
    const { stopping, format } = this.setup;
    const cancel = (): void => {
      this.canceled.abort();
      // An agent is first asked to stop, by its conversation.
      if (format !== "acp") return child.stop();
      const timer = setTimeout(() => child.stop(), EXITS_WITHIN);
      void child.ended.then(() => clearTimeout(timer));
    };
    const giveUp = (): void => link.close(new ClaimLost("The server did not take the last report."));
    const stop = (): void => {
      cancel();
      setTimeout(giveUp, LAST_REPORT_WITHIN);
    };
    if (stopping.aborted) stop();
    if (link.signal.aborted) cancel();
    stopping.addEventListener("abort", stop, { signal: link.signal });
    link.signal.addEventListener("abort", cancel);
    return { ...child, ended: child.ended.then((exit) => (stopping.aborted ? STOPPED : exit)) };
  }

  /** Resolves to an error if the changes cannot be given whole, since nobody could then review them. */
  private async reportChanges(worktree: Worktree): Promise<string | undefined> {
    const lead = `The work is in ${worktree.folder}, but its diff could not be reported.`;
    const changes = await worktree.changes().catch((error: Error) => error);
    if (changes instanceof Error) return `${lead} ${changes.message}`;
    try {
      await this.link.report("changes", changes);
      return undefined;
    } catch (error) {
      if (!isRefusedWith(error, 400, 413)) throw error;
      return `${lead} ${error.message}`;
    }
  }

  /** Resolves to an error if the result cannot be given whole. */
  private async complete(completion: Exclude<Ending, { error: string }>): Promise<string | undefined> {
    try {
      await this.link.report("complete", completion);
      return undefined;
    } catch (error) {
      if (!isRefusedWith(error, 400, 413)) throw error;
      return `The command succeeded, but its output was refused. ${error.message}`;
    }
  }
}
