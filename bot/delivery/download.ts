import { Readable } from "node:stream";
import { retry } from "es-toolkit/function";
import { z } from "zod";
import { backoff } from "../../engine/async/backoff.js";
import type { Engine } from "../../engine/engine.js";
import type { Blobs } from "../../engine/ports.js";
import type { Blob, RunFile } from "../../engine/rules/state.js";
import { explain, refusalOf } from "../errors.js";
import type { RunParts } from "./parts.js";

const DOWNLOAD_TIMEOUT_MS = 300_000;
/** The agent waits for the file, so trying has an end. */
const MAX_TRIES = 5;
const MAX_REDIRECTS = 3;

const sourceSchema = z.object({
  id: z.string(),
  url: z.string().optional(),
  mimeType: z.string().optional(),
});

class UnusableFileError extends Error {}

const signInPage =
  "Slack sent a sign-in page in place of the file. An admin needs to check that the app has the files:read scope.";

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
  const response = await open(run, url);
  if (response.headers.get("content-type")?.startsWith("text/html") && !mimeType.startsWith("text/html")) {
    await response.body?.cancel();
    throw new UnusableFileError(signInPage);
  }
  return blobs.put(run.id, Readable.from(ofSize(response.body ?? [], size)), mimeType, limit);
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

async function open({ gateway, background }: RunParts, start: string | undefined): Promise<Response> {
  const signal = AbortSignal.any([background.signal, AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS)]);
  const { apiUrl, botToken } = gateway.slack.settings;
  let address = start ?? "";
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!isFileHost(address, apiUrl)) {
      throw new UnusableFileError(
        redirects > 0 ? signInPage : "It is kept outside Slack. Download it, and attach the file itself.",
      );
    }
    const response = await fetch(address, {
      headers: { authorization: `Bearer ${botToken}` },
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (location) address = new URL(location, address).href;
    else if (response.status >= 500 || response.status === 429)
      throw new Error(`Slack's file host answered with HTTP ${response.status}.`);
    else
      throw new UnusableFileError(`Slack would not give it out (HTTP ${response.status}). Attach it again.`);
  }
  throw new UnusableFileError(signInPage);
}

/** The bot's token goes with a download, so only Slack's own hosts are asked. */
export function isFileHost(address: string, apiUrl: string | undefined): boolean {
  if (!URL.canParse(address)) return false;
  const { origin } = new URL(address);
  return (
    /^https:\/\/files(-origin|-pri)?\.slack(-gov)?\.com$/.test(origin) ||
    (apiUrl !== undefined && origin === new URL(apiUrl).origin)
  );
}

/** Fails within the stream, so that the store keeps nothing of a wrong body. */
async function* ofSize(
  body: AsyncIterable<Uint8Array> | Uint8Array[],
  size: number,
): AsyncGenerator<Uint8Array> {
  let received = 0;
  for await (const chunk of body) {
    received += chunk.length;
    if (received > size) break;
    yield chunk;
  }
  if (received !== size)
    throw new UnusableFileError(
      `What Slack sent is not the ${size} bytes that it announced. Attach it again.`,
    );
}
