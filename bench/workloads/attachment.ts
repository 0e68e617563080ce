// How much memory it takes to store a 20 MB file as it is downloaded.
import assert from "node:assert/strict";
import { randomFillSync } from "node:crypto";
import { Readable } from "node:stream";
import { createBlobs } from "../../engine/store/blobs.js";
import { openDatabase } from "../../engine/store/database.js";
import type { Bench, Store } from "../harness/bench.js";
import { MB } from "../harness/measure.js";
import { atMost, type Row } from "../harness/report.js";

const [CHUNK, SIZE] = [64 * 1024, 20 * MB];

function* download(): Generator<Buffer> {
  for (let sent = 0; sent < SIZE; sent += CHUNK) yield randomFillSync(Buffer.allocUnsafe(CHUNK));
}

export async function open({ uri }: Store) {
  const { connection } = await openDatabase(uri);
  const blobs = createBlobs(connection);
  await blobs.put("warm-up", Buffer.alloc(CHUNK), "text/plain");
  return {
    async rise() {
      const before = process.memoryUsage.rss();
      let peak = before;
      const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 2);
      const blob = await blobs.put("run", Readable.from(download()), "application/octet-stream");
      clearInterval(sampler);
      assert.equal(blob.size, SIZE);
      return (peak - before) / MB;
    },
    close: () => connection.close(),
  };
}

export async function attachment(bench: Bench): Promise<Row[]> {
  const ours: number[] = [];
  while (ours.length < bench.settings.rounds)
    ours.push(await (await bench.spawn<typeof open>(import.meta.url, await bench.mongo())).rise());
  return [atMost({ title: "Storing a 20 MB file, MB more memory", ours }, 40)];
}
