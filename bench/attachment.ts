// How much memory it takes to store a 20 MB file as it is downloaded.
import { randomFillSync } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { createBlobs } from "../engine/store/blobs.js";
import { connect } from "../src/database.js";

const MB = 2 ** 20;
const CHUNK = 64 * 1024;
const [FILE_MB, TARGET_MB] = [20, 40];

function* download(bytes: number): Generator<Buffer> {
  for (let sent = 0; sent < bytes; sent += CHUNK) yield randomFillSync(Buffer.allocUnsafe(CHUNK));
}

const dir = await mkdtemp(join(tmpdir(), "threadrun-bench-"));
const connected = await connect(dir, { ...process.env, MONGODB_URI: undefined }, "command");
const blobs = createBlobs(connected.database.connection);
await blobs.put("warm-up", Buffer.alloc(CHUNK), "text/plain");

const before = process.memoryUsage.rss();
let peak = before;
const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 2);
const blob = await blobs.put("run", Readable.from(download(FILE_MB * MB)), "application/octet-stream");
const rise = (peak - before) / MB;
clearInterval(sampler);

console.log(
  `Storing ${blob.size / MB} MB raised memory by ${rise.toFixed(1)} MB (target: under ${TARGET_MB})`,
);
if (rise >= TARGET_MB) process.exitCode = 1;
await connected.close();
await rm(dir, { recursive: true });
