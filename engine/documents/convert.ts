// The one way from a file's bytes to its text: for `read_file`, knowledge and `fileText`.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { Worker as Thread } from "node:worker_threads";
import { Semaphore } from "es-toolkit/promise";

/** `problem` follows the file's name, gives cause and fix, and has no last full stop. */
export type Converted = { text: string } | { problem: string };

const MOST_SECONDS = 60;
const MOST_HEAP_MB = 512;
/** A thread's own limit does not count buffers, so the growth of the whole process is watched too. */
const MOST_GROWTH = 2 ** 30;
const WATCH_EVERY = 50;

const threads = new Semaphore(2);

const SPLIT = "Split it, or export the part that matters as text";
const tooSlow = { problem: `takes more than the limit of ${MOST_SECONDS} seconds to read. ${SPLIT}` };
const tooLarge = { problem: `takes too much memory to read. ${SPLIT}` };

/** Whether these bytes, which are UTF-8, are text as they stand. A PDF can be all ASCII. */
export const looksPlain = (bytes: Buffer): boolean =>
  !bytes.includes(0) && bytes.toString("latin1", 0, 5) !== "%PDF-";

export async function convert(name: string, bytes: Buffer): Promise<Converted> {
  // The detector of encodings goes by letter frequencies, which a short text in UTF-8 can mislead.
  if (isUtf8(bytes) && looksPlain(bytes)) return { text: new TextDecoder().decode(bytes) };
  await threads.acquire();
  try {
    return await inThread(name, bytes);
  } finally {
    threads.release();
  }
}

function startThread(workerData: unknown): Thread {
  const options = { workerData, env: {}, resourceLimits: { maxOldGenerationSizeMb: MOST_HEAP_MB } };
  if (import.meta.url.endsWith(".js")) return new Thread(new URL("thread.js", import.meta.url), options);
  // Run from source, as in the tests, a thread needs a loader of its own for TypeScript.
  const entry = new URL("thread.ts", import.meta.url).href;
  const load = `import("tsx/esm/api").then(({ register }) => register() && import("${entry}"))`;
  return new Thread(load, { ...options, eval: true });
}

async function inThread(name: string, bytes: Buffer): Promise<Converted> {
  const [deadline, mostMemory] = [Date.now() + MOST_SECONDS * 1000, process.memoryUsage.rss() + MOST_GROWTH];
  const thread = startThread({ name, bytes });
  let watch: NodeJS.Timeout | undefined;
  const overLimit = new Promise<Converted>((resolve) => {
    watch = setInterval(() => {
      if (process.memoryUsage.rss() > mostMemory) resolve(tooLarge);
      else if (Date.now() > deadline) resolve(tooSlow);
    }, WATCH_EVERY);
  });
  try {
    return await Promise.race([once(thread, "message").then(([sent]) => sent as Converted), overLimit]);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY") return tooLarge;
    return { problem: `could not be read (${String(error)}). Open it, and save it again` };
  } finally {
    clearInterval(watch);
    await thread.on("error", () => {}).terminate();
  }
}
