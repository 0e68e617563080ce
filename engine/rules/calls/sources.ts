// Where the values of an agent's call came from. What a model wrote is never a source, or it could vouch for itself.
import { uniq } from "es-toolkit/array";
import { once } from "es-toolkit/function";
import { omit, pick } from "es-toolkit/object";
import { isObject, stringsIn } from "../../workflow/json.js";
import { formatOf } from "../../workflow/kinds/index.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import type { Quotation, RunState, Session } from "../state.js";
import { type Address, addressesIn } from "./addresses.js";

/** A single character is found in any text. */
const SHORTEST_VALUE = 2;
/** An address runs to the end of its word, so one word of many would cost the square of its length. */
const LONGEST_ADDRESS = 2048;
/** What stands under these keys of a workflow only looks like a host, as `run.id` does. */
const codeKeys = new Set<unknown>(["tool", "if", "check", "allow", "until", "happened"]);

/** With the arguments of the call that it answers, which it may merely repeat. */
type Source = Quotation & { asked?: string };

function valuesIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(valuesIn);
  if (isObject(value)) return Object.values(value).flatMap(valuesIn);
  return value === undefined || value === null || typeof value === "boolean" ? [] : [value.toString()];
}

const textOf = (...values: (Json | undefined)[]): string => values.flatMap(valuesIn).join("\n");

/** All that the workflow's author and the run's participants have said. */
function suppliedIn(state: RunState): string {
  const written = stringsIn([state.workflow, state.innerWorkflows])
    .filter(({ path }) => !codeKeys.has(path.at(-1)))
    .map(({ text }) => text.replace(/\$\{\{.*?\}\}/gs, " "));
  const answers = [...state.requests.values()].flatMap(({ outcome, task }) => {
    const definition = state.tasks.get(task ?? "")?.definition;
    const isOutside = definition && formatOf(definition).outputBy === "outsider";
    return outcome?.by && !isOutside ? textOf(outcome.text, outcome.values) : [];
  });
  const said = state.heard.flatMap(({ from, text }) => (from ? text : []));
  const inputs = omit(state.inputs, state.trigger?.filled ?? []);
  return textOf(written, state.environment.vars, inputs, answers, said);
}

function* filesReadIn(state: RunState, { history }: Session): Generator<Source> {
  for (const [at, message] of history.entries()) {
    const before = history[at - 1];
    if (message.role !== "tool" || before?.role !== "assistant") continue;
    for (const { id, name, text, isError } of message.replies) {
      const use = before.parts.find((part) => part.type === "tool" && part.id === id);
      const input = use?.type === "tool" && isObject(use.input) ? use.input : {};
      const file = name === "read_file" ? state.files.get(textOf(input.name)) : undefined;
      const asked = textOf(input);
      if (isError) continue;
      if (file?.from ?? file?.tool) yield { source: `the file ${file.name}`, text, asked };
      else if (name.endsWith("_knowledge")) yield { source: "a knowledge document", text, asked };
    }
  }
}

/** All else that the run was given or has read. */
function outsideSourcesOf(state: RunState): Source[] {
  const tasks = [...state.tasks.values()].filter(
    ({ definition }) => formatOf(definition).outputBy === "outsider",
  );
  const { trigger, context, inputs } = state;
  return [
    trigger
      ? { source: `an event from ${trigger.from}`, text: textOf(context, pick(inputs, trigger.filled)) }
      : { source: "the context that the run started with", text: context ?? "" },
    ...state.heard.flatMap(({ quoted = [] }) => quoted),
    ...tasks.map(({ definition, output, summary }) => ({
      source: `the ${formatOf(definition).noun} "${definition.title}"`,
      text: textOf(output, summary),
    })),
    ...[...state.calls.values()].map(({ tool, session, args, text, output, status, reason }) => ({
      source: `the result of ${tool}`,
      text: textOf(text, output, status === "failed" ? reason : undefined),
      asked: session && textOf(args),
    })),
    ...[...state.sessions.values()].flatMap((session) => [...filesReadIn(state, session)]),
  ];
}

const wordEdges = { before: /[\p{L}\p{N}]$/u, after: /^[\p{L}\p{N}]/u };
const hostEdges = { before: /[\p{L}\p{N}_.-]$/u, after: /^\.?[\p{L}\p{N}_-]/u };

/** Whether `part` stands in `text` by itself, so that "prod" is not found in "production". */
function standsIn(text: string, part: string, { before, after } = wordEdges): boolean {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    const end = at + part.length;
    if (!before.test(text.charAt(at - 1)) && !after.test(text.slice(end, end + 2))) return true;
  }
  return false;
}

/** Past so many searches of a text, it is cheaper to list its words once. */
const FEW_SEARCHES = 30;

/** What is not a single UTF-16 unit parts words here, since `standsIn` may take it for an edge. */
const wordsIn = (text: string): string[] => text.match(/(?:(?=[\0-\uffff])[\p{L}\p{N}])+/gu) ?? [];

/** Tells whether a part stands in `text`, without reading all of it for each value of a long list. */
function searchOf(text: string): (part: string) => boolean {
  const words = once(() => new Set(wordsIn(text)));
  let searches = 0;
  return (part) =>
    (++searches <= FEW_SEARCHES || wordsIn(part).every((word) => words().has(word))) && standsIn(text, part);
}

/** By argument: where a value was first seen that no person and no workflow supplied. */
export function sourcesOf(state: RunState, args: JsonObject): Record<string, string> | undefined {
  const isSupplied = searchOf(suppliedIn(state).toLowerCase());
  const sources = once(() =>
    outsideSourcesOf(state).map(({ source, text, asked = "" }) => ({
      source,
      holds: searchOf(text.toLowerCase()),
      wasAsked: searchOf(asked.toLowerCase()),
    })),
  );
  const found = Object.entries(args).flatMap(([name, value]) => {
    const addresses = [...addressesIn({ [name]: value })].map(({ text }) => text);
    const values = uniq([...valuesIn(value), ...addresses.filter(({ length }) => length <= LONGEST_ADDRESS)])
      .map((text) => text.trim().toLowerCase())
      .filter((text) => text.length >= SHORTEST_VALUE && !isSupplied(text));
    const first =
      values.length > 0 &&
      sources().find(({ holds, wasAsked }) => values.some((one) => holds(one) && !wasAsked(one)));
    return first ? [[name, first.source]] : [];
  });
  return found.length ? (Object.fromEntries(found) as Record<string, string>) : undefined;
}

/** The first address that the agent made up, on a host that nobody named. It could carry anything that the agent knows. */
export function composedAddressIn(state: RunState, args: JsonObject): Address | undefined {
  const supplied = once(() => suppliedIn(state));
  const named = once(() => supplied().toLowerCase());
  const sources = once(() => outsideSourcesOf(state));
  const isNamed = (host: string): boolean =>
    ["", "www."].some((start) => standsIn(named(), start + host.replace(/^www\./, ""), hostEdges));
  const listed = once(() =>
    sources().map(({ text, asked }) => ({ words: new Set(text.split(/[\s"'<>]+/)), asked })),
  );
  let searches = 0;
  const isGiven = (address: string): boolean =>
    supplied().includes(address) ||
    (++searches > FEW_SEARCHES &&
      listed().some(({ words, asked }) => words.has(address) && !asked?.includes(address))) ||
    sources().some(({ text, asked }) => text.includes(address) && !asked?.includes(address));
  for (const address of addressesIn(args))
    if (!(address.host && isNamed(address.host)) && !isGiven(address.text)) return address;
  return undefined;
}
