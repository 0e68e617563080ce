import { randomUUID } from "node:crypto";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import mongoose, { type Connection, type mongo } from "mongoose";
import type { Blobs } from "../ports.js";
import type { Blob } from "../rules/state.js";
import { ofRun } from "./database.js";

class TooLargeError extends Error {
  override readonly name = "TooLargeError";

  constructor(maxSize: number) {
    super(`The file is larger than the limit of ${maxSize.toLocaleString("en")} bytes. Send a smaller one.`);
  }
}

/** GridFS takes any id, though the driver's types say otherwise. */
const asGridId = (id: string): mongo.ObjectId => id as unknown as mongo.ObjectId;

/** An id begins with its run's, so deleting the run also finds the chunks of an upload that a crash cut off. */
export function createBlobs(connection: Connection): Blobs {
  const bucket = new mongoose.mongo.GridFSBucket(connection.db as mongo.Db, { bucketName: "blobs" });

  async function remove(ids: string | ReturnType<typeof ofRun>): Promise<void> {
    await connection.collection<{ _id: string }>("blobs.files").deleteMany({ _id: ids });
    await connection.collection("blobs.chunks").deleteMany({ files_id: ids });
  }

  async function put(
    run: string,
    content: Readable | Buffer,
    mimeType: string,
    maxSize = Infinity,
  ): Promise<Blob> {
    const id = `${run}/${randomUUID()}`;
    let size = 0;
    let failure: unknown;

    // A failing source ends the upload in good order, so that no chunk is still on its way during clean-up.
    async function* counted(): AsyncGenerator<Buffer> {
      try {
        for await (const chunk of Buffer.isBuffer(content) ? [content] : (content as AsyncIterable<Buffer>)) {
          size += Buffer.byteLength(chunk);
          if (size > maxSize) throw new TooLargeError(maxSize);
          yield chunk;
        }
      } catch (error) {
        failure = error;
      }
    }

    await pipeline(counted, bucket.openUploadStreamWithId(asGridId(id), id)).catch((error: unknown) => {
      failure ??= error;
    });
    if (!failure) return { id, size, mimeType };
    await remove(id);
    throw failure;
  }

  return {
    put,
    // As in `slice`, a range excludes its end.
    open: (id, range) => bucket.openDownloadStream(asGridId(id), range),
    remove,
    deleteRun: (run) => remove(ofRun(run)),
  };
}
