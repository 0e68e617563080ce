// The MCP SDK reads and writes JSON natively, so long numbers pass through it as marks. See json-text.ts.
import type { Readable, Writable } from "node:stream";
import type { FetchLike, Transport } from "@modelcontextprotocol/client";
import type { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { lineChanger, withChangedLines } from "../../workflow/json-streams.js";
import { isMark, mark, markText, unmark, unmarkText } from "../../workflow/json-text.js";
import { isObject } from "../../workflow/json.js";
import { isLong } from "../../workflow/numbers.js";
import type { JsonObject } from "../../workflow/types.js";
import { Pace } from "./pace.js";
import { dropNulls, mendResult } from "./tolerance.js";

/** Where the SDK takes any JSON. What reads these takes the marks out. */
const VALUES = new Set(["structuredContent", "inputSchema"]);

/** The SDK insists on doubles in a question's schema, but keeps a key beside them that it does not know. */
const WHOLE_SCHEMA = "threadrun/schema";

/** Elsewhere the protocol itself wants a double, as for progress or a priority. */
function roundProtocolNumbers(part: unknown): void {
  if (typeof part !== "object" || part === null) return;
  for (const [key, value] of Object.entries(part)) {
    if (VALUES.has(key)) continue;
    const whole = key === "requestedSchema" && isObject(value) && structuredClone(value);
    if (isMark(value)) Reflect.set(part, key, Number(unmark(value)));
    else roundProtocolNumbers(value);
    if (whole) Reflect.set(value as object, WHOLE_SCHEMA, whole);
  }
}

/** A question's schema as the server wrote it. */
export const schemaAsWritten = (requested: JsonObject): JsonObject =>
  unmark((requested[WHOLE_SCHEMA] ?? requested) as JsonObject);

const incoming = (text: string): string => markText(dropNulls(text));

const holdsLong = (value: unknown): boolean =>
  isLong(value) || (typeof value === "object" && value !== null && Object.values(value).some(holdsLong));

/** The SDK calls a handler that is already there before its own. */
function marking<Kind extends Transport>(transport: Kind): Kind {
  const send = transport.send.bind(transport);
  transport.send = (message, options): Promise<void> =>
    send(holdsLong(message) ? mark(message) : message, options);
  transport.onmessage = (message): void => {
    if ("result" in message) mendResult(message.result);
    roundProtocolNumbers("result" in message ? message.result : "params" in message && message.params);
  };
  return transport;
}

export function exactOverHttp(fetch: FetchLike, create: (fetch: FetchLike) => Transport): Transport {
  const pace = new Pace();
  return marking(
    create(async (url, init) => {
      pace.expectAnswer();
      const body = typeof init?.body === "string" ? unmarkText(init.body) : init?.body;
      const response = await fetch(url, { ...init, body });
      const isJson = response.status === 200 && /json/i.test(response.headers.get("content-type") ?? "");
      // Such a message may be spread over many lines.
      return isJson
        ? new Response(incoming(await response.text()), response)
        : withChangedLines(
            response,
            (line) => (pace.admits(line) ? incoming(line) : ""),
            () => pace.pause(),
          );
    }),
  );
}

/** The SDK offers no hook on the bytes, and probes a server's version safely only for its own class. */
interface StdioInnards {
  _readBuffer: { append(chunk: Buffer): void };
  _process?: { stdin: Writable; stdout: Readable };
}

export function exactOverStdio(transport: StdioClientTransport, mostBytes: number): StdioClientTransport {
  const innards = transport as unknown as StdioInnards;
  const append = innards._readBuffer.append.bind(innards._readBuffer);
  const pace = new Pace();
  const next = lineChanger((line) => (pace.admits(line) ? incoming(line) : ""), mostBytes);
  innards._readBuffer.append = (chunk): void => {
    append(pace.withoutEmptyLines(next(chunk)));
    const [pause, stdout] = [pace.pause(), innards._process?.stdout];
    if (pause) stdout?.pause();
    void pause?.then(() => stdout?.resume());
  };
  const send = transport.send.bind(transport);
  transport.send = (message): Promise<void> => {
    pace.expectAnswer();
    return send(message);
  };
  const start = transport.start.bind(transport);
  transport.start = async (): Promise<void> => {
    await start();
    const { stdin } = innards._process as Required<StdioInnards>["_process"];
    const write = stdin.write.bind(stdin);
    stdin.write = (line: string): boolean => {
      // The calls of one commit, or of one group of commits, go out in one write and wake the server once.
      if (!stdin.writableCorked) {
        stdin.cork();
        process.nextTick(() => stdin.uncork());
      }
      return write(unmarkText(line));
    };
  };
  return marking(transport);
}
