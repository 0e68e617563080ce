import mongoose from "mongoose";

const DUPLICATE_KEY = 11000;

/**
 * The indexes of the writes that met a unique key, when that is all that went wrong with an unordered
 * bulk write. After any other error nothing is known of any write in it.
 */
export function duplicatesIn(error: unknown): Map<number, string> | undefined {
  if (!(error instanceof mongoose.mongo.MongoBulkWriteError) || error.result.getWriteConcernError())
    return undefined;
  const failures = [error.writeErrors].flat();
  const isAllDuplicates = failures.length > 0 && failures.every(({ code }) => code === DUPLICATE_KEY);
  return isAllDuplicates && error.code === DUPLICATE_KEY
    ? new Map(failures.map(({ index, errmsg }) => [index, errmsg ?? ""]))
    : undefined;
}

export async function ignoringDuplicates(write: Promise<unknown>): Promise<void> {
  try {
    await write;
  } catch (error) {
    if (!duplicatesIn(error)) throw error;
  }
}
