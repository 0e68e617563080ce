// The files that Details puts in Slack. Each is noted, so that none outlives its run.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { FilesUploadV2Arguments } from "@slack/web-api";
import type { Connection, Model } from "mongoose";
import type { RunState } from "../../engine/rules/state.js";
import { collectionOf, ifPresent, modelOf, ofRun } from "../../engine/store/database.js";
import { graphOf } from "../../views/details/graph.js";
import { transcriptOf } from "../../views/details/transcript.js";
import { codeOf, refusalIn } from "../errors.js";
import type { Services } from "../services.js";
import { type Alarm, RETRY_DELAY } from "./alarm.js";
import { drawGraph } from "./picture.js";

interface UploadRecord {
  /** `run/file`. */
  _id: string;
  file: string;
  /** A digest of the graph that it shows. */
  graph?: string;
  /** The direct conversation that it was sent to, and when. */
  sent?: { channel: string; at: number };
  removeAt?: number;
}

export type Download = "transcript" | "picture";

const PICTURE_LIFETIME = 24 * 3_600_000;
/** How far from our clock the time of a file's message may be. */
const SHARING_TIME = 120_000;
const BATCH_SIZE = 10;

export class Uploads {
  private readonly records: Model<UploadRecord>;

  constructor(
    private readonly services: Services,
    connection: Connection,
    alarm: Alarm,
  ) {
    this.records = modelOf(connection, "uploads", [[{ removeAt: 1 }, ifPresent("removeAt")]]);
    const wakeAt = alarm("uploads", () => this.removeDue());
    services.engine.onDelete(async (run) => {
      const { matchedCount } = await this.records.updateMany({ _id: ofRun(run) }, { $set: { removeAt: 0 } });
      if (matchedCount > 0) await wakeAt(Date.now());
    });
  }

  /** The id of a file that is shared in no channel, so that it shows only where a dialog shows it. */
  async picture(state: RunState, page: number): Promise<string> {
    const dot = graphOf(state.workflow, page, state);
    const graph = createHash("sha256").update(dot).digest("hex");
    const fresh = { _id: ofRun(state.id), graph, removeAt: { $gt: Date.now() + PICTURE_LIFETIME / 2 } };
    const known = await this.records.findOne(fresh).lean();
    if (known) return this.processed(known.file);
    const upload = { file: await drawGraph(dot), filename: "tasks.png" };
    const file = await this.upload(state.id, upload, { graph, removeAt: Date.now() + PICTURE_LIFETIME });
    return this.processed(file);
  }

  async send(state: RunState, user: string, what: Download, page = 0): Promise<void> {
    const { channel } = await this.services.slack.prompt.conversations.open({ users: user });
    const [file, ending] =
      what === "transcript"
        ? [Buffer.from(transcriptOf(state)), "transcript.txt"]
        : [await drawGraph(graphOf(state.workflow, page, state)), "tasks.png"];
    const sent = { channel: channel?.id ?? user, at: Date.now() };
    const filename = `${state.workflow.name}-${state.id}-${ending}`;
    await this.upload(state.id, { file, filename, channel_id: sent.channel }, { sent });
  }

  private async upload(
    run: string,
    upload: FilesUploadV2Arguments,
    record: Partial<UploadRecord>,
  ): Promise<string> {
    const { slack, engine } = this.services;
    const file = (await slack.client.filesUploadV2(upload)).files[0]?.files?.[0]?.id;
    if (!file) throw new Error("Slack did not say which file it made.");
    const _id = `${run}/${file}`;
    await collectionOf(this.records).insertOne({ _id, file, ...record });
    if (!(await engine.read(run))) await this.records.updateOne({ _id }, { $set: { removeAt: 0 } });
    return file;
  }

  /** Slack refuses an image block until it has worked out the file's type. */
  private async processed(file: string): Promise<string> {
    for (const pause of [0, 300, 600, 1200, 2400]) {
      await sleep(pause);
      if ((await this.services.slack.prompt.files.info({ file })).file?.mimetype) return file;
    }
    throw new Error("Slack is still processing it. Open Graph again in a moment.");
  }

  /** Slack does not say which message shares a file, and would leave that message behind. */
  private async remove({ file, sent }: UploadRecord): Promise<void> {
    const { client } = this.services.slack;
    if (sent) {
      const { channel, at } = sent;
      const range = {
        oldest: String((at - SHARING_TIME) / 1000),
        latest: String((at + SHARING_TIME) / 1000),
      };
      const { messages = [] } = await client.conversations.history({ channel, ...range });
      const ts = messages.find(({ files }) => files?.some(({ id }) => id === file))?.ts;
      if (ts) await refusalIn(client.chat.delete({ channel, ts }));
    }
    await client.files.delete({ file });
  }

  private async removeDue(): Promise<number | undefined> {
    const soonest = await this.records
      .find({ removeAt: { $gte: 0 } })
      .sort({ removeAt: 1 })
      .limit(BATCH_SIZE)
      .lean<UploadRecord[]>();
    for (const record of soonest) {
      const { _id, removeAt = 0 } = record;
      if (removeAt > Date.now()) return removeAt;
      const isGone = await this.remove(record).then(
        () => true,
        (error: unknown) => ["file_not_found", "file_deleted"].includes(codeOf(error) ?? ""),
      );
      await (isGone
        ? this.records.deleteOne({ _id })
        : this.records.updateOne({ _id }, { $set: { removeAt: Date.now() + RETRY_DELAY } }));
    }
    return soonest[0]?.removeAt;
  }
}
