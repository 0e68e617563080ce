// The SDK refuses a whole reply for one chunk that differs from OpenAI's. So each chunk is rebuilt from the
// few fields that we read, and whatever else a server sends does no harm.
import { withChangedLines } from "../../workflow/json-streams.js";
import { parseJson, stringifyJson } from "../../workflow/json-text.js";
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";

const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});
const stringIn = (value: unknown): string | undefined => (typeof value === "string" && value) || undefined;
const listIn = (value: Json | undefined): JsonObject[] => [value].flat().filter(isObject);

const event = (chunk: object): string => `data: ${stringifyJson(chunk)}\n\n`;

function callOf({ index, id, function: called, extra_content }: JsonObject): object {
  const { name, arguments: given } = objectIn(called);
  return {
    index: typeof index === "number" ? index : undefined,
    id: stringIn(id),
    function: { name: stringIn(name), arguments: isObject(given) ? stringifyJson(given) : stringIn(given) },
    extra_content,
  };
}

function deltaOf({ content, refusal, reasoning_content, reasoning, tool_calls }: JsonObject): object {
  return {
    content: Array.isArray(content) ? content : stringIn(content),
    refusal,
    reasoning_content: stringIn(reasoning_content) ?? stringIn(reasoning),
    tool_calls: listIn(tool_calls).map(callOf),
  };
}

/** Some servers send every field in every chunk, with those that they do not need empty. */
const saysAnything = (value: Json | undefined): boolean =>
  isObject(value) ? Object.values(value).some(Boolean) : Boolean(value);

/** An error that comes within the stream, in the one shape that the SDK reads. */
function errorIn(chunk: JsonObject, finish = ""): object | undefined {
  const isError = chunk.object === "error" || chunk.type === "error" || saysAnything(chunk.detail);
  const error = [chunk.error, listIn(chunk.choices)[0]?.error].find(saysAnything) ?? (isError && chunk);
  if (error) return { error: { message: stringifyJson(error) } };
  const isBrokenOff = /error|abort|insufficient/i.test(finish);
  return isBrokenOff ? { error: { message: `it stopped with ${finish}` } } : undefined;
}

/** Returns the function that mends each line of one reply. */
function lineMender(): (line: string) => string {
  let [hasDeltas, hasFinished] = [false, false];

  function mend(chunk: JsonObject): object {
    const [choice = {}] = listIn(chunk.choices);
    const finish = stringIn(choice.finish_reason);
    hasFinished ||= finish !== undefined;
    // Some servers send a whole message in place of deltas, and some repeat it after them.
    const delta = objectIn(choice.delta ?? (hasDeltas ? undefined : choice.message));
    hasDeltas ||= Object.keys(delta).length > 0;
    const finish_reason = /length|max_.*tokens/i.test(finish ?? "") ? "length" : finish?.toLowerCase();
    return (
      errorIn(chunk, finish) ?? {
        choices: [{ delta: deltaOf(delta), finish_reason }],
        usage: isObject(chunk.usage) ? chunk.usage : undefined,
        reasoning_details: delta.reasoning_details,
      }
    );
  }

  return (line) => {
    if (!line.startsWith("data:")) return line;
    const data = line.slice("data:".length).trim();
    if (data === "[DONE]") return hasFinished ? "" : event(mend({ choices: [{ finish_reason: "stop" }] }));
    if (!data.startsWith("{")) return event(mend(/error|fail/i.test(data) ? { error: data } : {}));
    try {
      return event(mend(objectIn(parseJson(data))));
    } catch {
      // A broken chunk may have held words or arguments, so it is left for the SDK to refuse.
      return line;
    }
  };
}

export async function withMendedChunks(response: Response): Promise<Response> {
  if (!response.ok || !response.headers.get("content-type")?.includes("application/json"))
    return withChangedLines(response, lineMender());
  // A server that cannot stream, or not with tools, answers in one piece.
  const text = await response.text();
  const events = /^\s*\{/.test(text) ? `data: ${text.replace(/[\r\n]/g, "")}\n\ndata: [DONE]\n\n` : text;
  return withChangedLines(new Response(events), lineMender());
}
