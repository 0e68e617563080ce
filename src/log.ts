import { type DestinationStream, destination, levels, type Logger, pino } from "pino";
import { createRedactor } from "../engine/secrets.js";

export interface LogOptions {
  level?: string;
  secrets: string[];
  /** Default: standard output. */
  stream?: DestinationStream;
}

/** JSON lines, with every secret taken out of the finished line, wherever in it it stood. */
export function createLog({ level = "info", secrets, stream = destination(1) }: LogOptions): Logger {
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level.toLowerCase())) {
    throw new Error(`LOG_LEVEL is "${level}". Use one of: ${known.join(", ")}.`);
  }
  const redactor = createRedactor(secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]));
  return pino(
    {
      level: level.toLowerCase(),
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: (line) => redactor.text(line) },
    },
    stream,
  );
}
