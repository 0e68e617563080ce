// The entry of the thread that `convert.ts` starts for one file.
import { parentPort, workerData } from "node:worker_threads";
import { textFrom } from "./formats.js";

const MOST_CHARACTERS = 30e6;

const { name, bytes } = workerData as { name: string; bytes: Uint8Array };
const converted = await textFrom(name, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
const isTooLong = "text" in converted && converted.text.length > MOST_CHARACTERS;
const problem = `has more than the limit of ${MOST_CHARACTERS / 1e6} million characters. Split it`;
parentPort?.postMessage(isTooLong ? { problem } : converted, []);
