// A full disk shows as many different errors, few of which name it.
import { statfs } from "node:fs/promises";

/** MongoDB's own code for it. */
const OUT_OF_DISK_SPACE = 14_031;
const WORDS = /ENOSPC|EDQUOT|no space left|disk quota|out.?of.?disk.?space|space quota|available disk space/i;

/** MongoDB sets aside files of 100 MB for its journal, and stops if it cannot. */
const LEAST_FREE = 300 * 2 ** 20;

export const FULL_DISK = "The disk is full. Free some space where the database keeps its data.";

export const isFullDisk = ({ message, code }: { message: string; code?: unknown }): boolean =>
  code === OUT_OF_DISK_SPACE || WORDS.test(`${String(code)} ${message}`);

/** For a mongod that has stopped, and may have had no room to log why. */
export async function fullDiskAt(folder: string): Promise<Error | undefined> {
  const { bavail, bsize } = await statfs(folder);
  if (bavail * bsize >= LEAST_FREE) return undefined;
  return new Error(
    `The disk is full: ${folder} has ${Math.floor((bavail * bsize) / 2 ** 20)} MB free. ` +
      "Free 1 GB for the embedded MongoDB, or set MONGODB_URI to a database elsewhere.",
  );
}
