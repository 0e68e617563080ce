import { buffer } from "node:stream/consumers";
import { LRUCache } from "lru-cache";
import type { Blobs } from "../ports.js";
import type { Blob } from "../rules/state.js";
import { convert, looksPlain } from "./convert.js";

/** Text in UTF-8, to be read a piece at a time. */
export interface Text {
  size: number;
  /** The bytes from `start` up to, and without, `end`. */
  read(start: number, end: number): Promise<Buffer>;
}

export function textOf(whole: string): Text {
  const bytes = Buffer.from(whole);
  return { size: bytes.length, read: async (start, end) => bytes.subarray(start, end) };
}

type Opened = Text | { problem: string };

/** A file that has to be converted is held in memory whole. */
const MOST_CONVERTED_MB = 100;

/** The text of stored files. Each is converted once for all its pages, and UTF-8 is read from where it lies. */
export class Texts {
  private readonly opened = new LRUCache<
    string,
    { text: Opened; heldBytes: number },
    { name: string; blob: Blob }
  >({
    max: 1000,
    maxSize: 128 * 2 ** 20,
    sizeCalculation: ({ heldBytes }) => heldBytes + 1,
    ttl: 30 * 60_000,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod: async (_id, _stale, { context: { name, blob } }) => {
      if (await this.isPlain(blob)) {
        const read = (start: number, end: number): Promise<Buffer> =>
          buffer(this.blobs.open(blob.id, { start, end }));
        return { text: { size: blob.size, read }, heldBytes: 0 };
      }
      const text = await this.converted(name, blob);
      return { text, heldBytes: "size" in text ? text.size : 0 };
    },
  });

  constructor(private readonly blobs: Blobs) {}

  async open(name: string, blob: Blob): Promise<Opened> {
    return (await this.opened.forceFetch(blob.id, { context: { name, blob } })).text;
  }

  private async converted(name: string, blob: Blob): Promise<Opened> {
    if (blob.size > MOST_CONVERTED_MB * 2 ** 20)
      return {
        problem: `is over ${MOST_CONVERTED_MB} MB, and not text in UTF-8. Split it, or save it as that`,
      };
    const converted = await convert(name, await buffer(this.blobs.open(blob.id)));
    return "text" in converted ? textOf(converted.text) : converted;
  }

  private async isPlain({ id }: Blob): Promise<boolean> {
    const decoder = new TextDecoder("utf8", { fatal: true });
    try {
      for await (const chunk of this.blobs.open(id) as AsyncIterable<Buffer>) {
        if (!looksPlain(chunk)) return false;
        decoder.decode(chunk, { stream: true });
      }
      decoder.decode();
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA") return false;
      throw error;
    }
  }
}
