// Files that are stored before their run starts: those given as text, and those of the run that is tried again.
import type { Blobs } from "../ports.js";
import type { Attachment } from "../rules/commands.js";
import { firstFilesOf } from "../rules/files.js";
import type { RunState } from "../rules/state.js";
import type { Started } from "./starting.js";

/**
 * Starts `run` with copies of its own, which outlive the earlier run and the files in Slack.
 * A file that the earlier run could not fetch is fetched again.
 */
export async function withFirstFiles(
  blobs: Blobs,
  { earlier, texts = {} }: { earlier?: RunState; texts?: Record<string, string> },
  run: string,
  start: (attachments: Attachment[]) => Promise<Started>,
): Promise<Started> {
  const attachments: Attachment[] = [];
  for (const [name, text] of Object.entries(texts)) {
    const blob = await blobs.put(run, Buffer.from(text), "text/plain");
    attachments.push({ name, size: blob.size, source: {}, blob });
  }
  for (const { name, size, source = {}, blob } of earlier ? firstFilesOf(earlier) : []) {
    const copy = blob && (await blobs.put(run, blobs.open(blob.id), blob.mimeType));
    attachments.push({ name, size, source, blob: copy });
  }
  const started = await start(attachments);
  if (!started.ok || started.isRepeat)
    for (const { blob } of attachments) if (blob) await blobs.remove(blob.id);
  return started;
}
