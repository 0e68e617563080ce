// A worker's line to the server for one claim: its heartbeats and its reports.
import { setTimeout as sleep } from "node:timers/promises";
import type { Claim, ReportBody, ReportName, Standing, Worker } from "../api/worker-schemas.js";
import { type Client, Refused } from "../client.js";

export class ClaimLost extends Error {}

export const isRefusedWith = (error: unknown, ...statuses: number[]): error is Refused =>
  error instanceof Refused && statuses.includes(error.status);

export class ClaimLink {
  private readonly over = new AbortController();
  /** Aborted when nothing more is to be sent, with the reason. */
  readonly signal = this.over.signal;

  constructor(
    private readonly client: Client,
    private readonly worker: Worker,
    readonly claim: Claim,
  ) {}

  close(reason?: unknown): void {
    this.over.abort(reason);
  }

  /** Resolves when the link is closed, which it does itself if the claim is lost. */
  async keepAlive(): Promise<void> {
    try {
      for (;;) await this.standingAfter(this.worker.heartbeatMs);
    } catch (error) {
      this.close(error);
    }
  }

  async standingAfter(pause: number): Promise<Claim> {
    const { client, worker, signal } = this;
    await sleep(pause, undefined, { signal });
    const claim = this.own(await client.send(`POST /workers/${worker.id}/heartbeat`, {}, signal));
    return claim.state === "stale" ? this.own(await this.send("reclaim", {})) : claim;
  }

  /** A claim that went stale meanwhile is taken up again, if nobody has replaced it. */
  async report<Name extends ReportName>(name: Name, body: ReportBody<Name>): Promise<Standing> {
    try {
      return await this.send(name, body);
    } catch (error) {
      if (!isRefusedWith(error, 409)) throw error;
      await this.send("reclaim", {});
      return this.send(name, body);
    }
  }

  async show(activity: ReportBody<"activity"> | undefined): Promise<void> {
    try {
      if (activity) await this.report("activity", activity);
    } catch (error) {
      // The task has had all the activities that it may have, and its thread says so.
      if (!isRefusedWith(error, 429)) throw error;
    }
  }

  private own({ claim }: Standing): Claim {
    if (claim?.id === this.claim.id && claim.state !== "cancelled") return claim;
    throw new ClaimLost("The task was canceled, ran out of time, or went to another worker.");
  }

  private send(name: ReportName, body: object): Promise<Standing> {
    const route = `POST /workers/${this.worker.id}/claims/${this.claim.id}/${name}` as const;
    return this.client.send(route, body, this.signal);
  }
}
