import { type DestinationStream, destination, levels, type Logger, pino, stdSerializers } from "pino";
import { createRedactor, type Secret } from "../engine/secrets.js";
import { stringifyJson } from "../engine/workflow/json-text.js";
import { FULL_DISK, isFullDisk } from "./full-disk.js";

export interface LoggerOptions {
  level?: string;
  secrets: Secret[];
  /** Default: standard output. */
  stream?: DestinationStream;
}

/** JSON lines, with every secret taken out of the finished line, wherever in it it stood. */
export function createLogger({ level = "info", secrets, stream = destination(1) }: LoggerOptions): Logger {
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level.toLowerCase())) {
    throw new Error(`LOG_LEVEL is "${level}". Use one of: ${known.join(", ")}.`);
  }
  const redactor = createRedactor(
    secrets.flatMap((secret) => [secret, { ...secret, value: stringifyJson(secret.value).slice(1, -1) }]),
  );
  return pino(
    {
      level: level.toLowerCase(),
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: briefly },
      hooks: { streamWrite: (line) => redactor.text(line) },
    },
    stream,
  );
}

/** Libraries hang whole requests and topologies on their errors. The message and stack include the causes. */
function briefly(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const { type, message, stack, code } = stdSerializers.err(error);
  return { type, message, stack, code: code as unknown, advice: isFullDisk(error) ? FULL_DISK : undefined };
}
