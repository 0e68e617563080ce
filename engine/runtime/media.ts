// Images and other bytes that came with a tool's answer, on their way to being files of the run.
import { extension } from "mime-types";
import type { Logger } from "pino";
import type { Blobs, ToolOutcome } from "../ports.js";
import type { CallOutcome, ToolFile } from "../rules/state.js";

/** Each is a message in the thread. */
const MOST_FILES = 20;

export async function withMediaStored(
  blobs: Blobs,
  run: string,
  { media, ...outcome }: ToolOutcome,
  logger: Logger,
): Promise<CallOutcome> {
  if (!media?.length || (outcome.kind !== "result" && outcome.kind !== "error")) return outcome;
  const files: ToolFile[] = [];
  for (const { bytes, mimeType } of media.slice(0, MOST_FILES)) {
    try {
      files.push({ extension: extension(mimeType) || "bin", blob: await blobs.put(run, bytes, mimeType) });
    } catch (error) {
      // How the call ended is known, and must not be lost with a picture.
      logger.error({ err: error, run }, "Could not store a tool's file");
    }
  }
  return { ...outcome, files, filesLost: media.length - files.length };
}
