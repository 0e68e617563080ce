// Reads `deploy service=api note="two words"`, as Slack passes it on from a keyboard or a phone.
import { hasFormat } from "../../engine/workflow/fields/fields.js";
import { valuesFromText } from "../../engine/workflow/fields/typed-values.js";
import { quoted } from "../../engine/workflow/suggest.js";
import type { Fields, JsonObject } from "../../engine/workflow/types.js";
import { decodeText, unwrapLinks } from "../text.js";

export interface TypedStart {
  /** The first word: a workflow's name, "help", or nothing. */
  name: string;
  /** Values still hold Slack's entities and mentions of people. */
  pairs: [key: string, value: string][];
  /** Why the rest could not be read. */
  problem?: string;
}

/** Phones and editors curl quotes either way, so any of a family closes any other. */
const quoteFamilies = ['"“”„«»', "'‘’‚", "`"];
const keyPattern = /([^\s=]+)(?:\s+=\s*|=)/y;
const barePattern = /(?:<@[^<>]*>|\S)*/y;
/** JSON may hold spaces: it runs to the bracket that the next key or the end follows. */
const jsonPattern = /[[{].*?[\]}](?=\s+[\w-]+=|$)/sy;
const spacePattern = /\s*/y;

export function readWords(typed: string): TypedStart {
  const text = unwrapLinks(typed)
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/[\u00a0\u202f]/g, " ")
    .trim()
    // A command that was copied from a message comes with its code marks.
    .replace(/^(```|`)([^`]+)\1$/, "$2")
    .trim();
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const name = decodeText(take(barePattern)?.[0] ?? "").replace(/^([*_`])(.+)\1$/, "$2");
  const pairs: TypedStart["pairs"] = [];
  const unreadable = (problem: string): TypedStart => ({ name, pairs, problem });
  while (take(spacePattern) && at < text.length) {
    const key = take(keyPattern)?.[1];
    if (!key) {
      const stray = quoted(decodeText(take(barePattern)?.[0] ?? ""));
      return unreadable(
        `${stray} is not a name=value pair. Put quotes around a value with spaces: note="two words".`,
      );
    }
    const quotes = quoteFamilies.find((family) => at < text.length && family.includes(text.charAt(at)));
    const value = quotes
      ? take(new RegExp(`.((?:\\\\[${quotes}]|.)*?)[${quotes}](?=\\s|$)`, "sy"))?.[1]?.replace(
          new RegExp(`\\\\([${quotes}])`, "g"),
          "$1",
        )
      : (take(jsonPattern) ?? take(barePattern))?.[0];
    if (value === undefined) {
      return unreadable(
        `The quote after ${quoted(key)} is never closed. End the value with the same mark, then a space.`,
      );
    }
    pairs.push([key, value]);
  }
  return { name, pairs };
}

/** Typed values for a workflow's inputs. `environment=` chooses the environment, unless an input has that name. */
export function inputsFrom(
  fields: Fields,
  pairs: TypedStart["pairs"],
): { inputs: JsonObject; environment?: string; errors: Record<string, string> } {
  const known = new Map(Object.entries(fields).map(([name, field]) => [name.toLowerCase(), field]));
  const typed = new Map<string, string>();
  const repeated: Record<string, string> = {};
  for (const [key, value] of pairs) {
    const name = key.toLowerCase();
    if (typed.has(name)) repeated[key] = "is given twice. Give it once.";
    typed.set(name, hasFormat(known.get(name), "user") ? idsIn(value) : decodeText(value));
  }
  const environment = known.has("environment") ? undefined : typed.get("environment");
  if (environment !== undefined) typed.delete("environment");
  const { values, errors } = valuesFromText(fields, Object.fromEntries(typed));
  return { inputs: values, environment, errors: { ...errors, ...repeated } };
}

function idsIn(value: string): string {
  const mentions = /<@(\w+)(?:\|[^<>]*)?>[\s,]*/g;
  return value.replace(mentions, "$1,").replace(/,$/, "");
}
