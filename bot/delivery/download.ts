import { Readable } from "node:stream";
import { retry } from "es-toolkit/function";
import { z } from "zod";
import { backoff } from "../../engine/async/backoff.js";
import type { Engine } from "../../engine/engine.js";
import type { Blobs } from "../../engine/ports.js";
import type { Blob, RunFile } from "../../engine/rules/state.js";
import { explain, refusalOf } from "../errors.js";
import { getFile, UnusableFileError } from "../file-host.js";
import type { RunParts } from "./parts.js";

/** The agent waits for the file, so trying has an end. */
const MAX_TRIES = 5;

const sourceSchema = z.object({
  id: z.string(),
  url: z.string().optional(),
  mimeType: z.string().optional(),
});

const isHopeless = (error: unknown): boolean =>
  error instanceof UnusableFileError || refusalOf(error) !== undefined;

/** Stores an attachment, or tells the run why it cannot be had. */
export async function fetchAttachment(
  engine: Engine,
  blobs: Blobs,
  run: RunParts,
  name: string,
): Promise<void> {
  const { signal, report } = run.background;
  const file = (await engine.read(run.id))?.files.get(name);
  if (file?.status !== "fetching") return;
  const outcome = await retry(() => download(run, file, blobs, engine.config.limits.fileSize), {
    retries: MAX_TRIES - 1,
    delay: (failures) => backoff(failures + 1),
    shouldRetry: (error) => !isHopeless(error),
    signal,
  }).then(
    (blob) => ({ blob }),
    (error: unknown) => {
      signal.throwIfAborted();
      if (isHopeless(error)) return { error: explain(error) };
      report(error);
      return { error: "It could not be downloaded from Slack. Attach it again." };
    },
  );
  await engine.tell(run.id, { type: "fetched", name, ...outcome });
}

async function download(run: RunParts, file: RunFile, blobs: Blobs, limit: number): Promise<Blob> {
  const { url, size, mimeType = "application/octet-stream" } = await locate(run, file);
  if (size > limit)
    throw new UnusableFileError(
      `It has ${size} bytes, and limits.fileSize allows ${limit}. Attach a smaller file.`,
    );
  const bytes = await getFile(run.gateway.slack.settings, { url, size, mimeType }, run.background.signal);
  return blobs.put(run.id, Readable.from(bytes), mimeType, limit);
}

/** Events from a shared channel name a file without saying where it is. */
async function locate(
  run: RunParts,
  file: RunFile,
): Promise<{ url?: string; size: number; mimeType?: string }> {
  const source = sourceSchema.parse(file.source);
  if (source.url) return { ...source, size: file.size };
  const info = await run.gateway.call("files.info", "request", { file: source.id });
  return { url: info.file?.url_private_download, size: info.file?.size ?? 0, mimeType: info.file?.mimetype };
}
