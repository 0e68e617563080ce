// A task's last report, made from what its command said, in whichever format.
import { stripVTControlCharacters } from "node:util";
import { isObject } from "../../engine/workflow/json.js";
import { jsonIn, stringifyJson } from "../../engine/workflow/json-text.js";
import { truncate } from "../../views/text.js";
import { type Details, detailsSchema, type ReportBody } from "../api/worker-schemas.js";

export type Ending = ReportBody<"complete"> | ReportBody<"fail">;

/** As JSON. With the summary and the details, this fits into one report. */
const MOST_RESULT_BYTES = 200_000;
/** A text that is cut to this length is still over the limit, so a part never passes for the whole. */
export const KEPT_LENGTH = MOST_RESULT_BYTES + 1;
const TAIL_LENGTH = 32_000;
export const SHOWN_LENGTH = 2500;
const LONGEST_TITLE = 200;
const MOST_DENIALS = 20;
const MOST_LINKS = 5;

/** At most `length` characters; an ellipsis stands for the beginning, if that is left out. */
export const tail = (text: string, length: number): string =>
  text.length <= length ? text : `…${text.slice(1 - length).replace(/^[\udc00-\udfff]/, "")}`;

export const clean = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .trim();

/** The thread shows Markdown, and a terminal's text is not that. */
export const fenced = (text: string): string => text && `\`\`\`\n${text.replaceAll("```", "ˋˋˋ")}\n\`\`\``;

/** A long one is cut between words, since the server would not know the first half of a secret. */
export function oneTitle(text: string): string {
  const line = clean(text).replace(/\s+/g, " ");
  return line.length <= LONGEST_TITLE ? line : truncate(line, LONGEST_TITLE).replace(/[!-~]*…$/, "…");
}

export function failureOf(reasons: (string | undefined)[], stderr: string, details: Details): Ending {
  // Not fenced, since the run card shows the beginning of this on one line.
  const printed = clean(stderr).replace(/^(?=.)/gm, "    ");
  const all = [...reasons.map((reason = "") => tail(reason, SHOWN_LENGTH)), printed];
  return { error: all.filter(Boolean).join("\n\n"), details };
}

export const denialsInWords = (denied: string[]): string =>
  `Denied, and so not done (${denied.length}):\n${fenced(denied.slice(0, MOST_DENIALS).join("\n"))}`;

export interface Result {
  /** The end of it, at most `KEPT_LENGTH` long. */
  text: string;
  firstCharacter?: string;
  summary?: string;
  /** The titles of what the agent was not allowed to do. */
  denied: string[];
}

/** Too long a log leaves only its `tail`. Too long an object fails, since its keys would read as absent. */
export function completionOf(result: Result, details: Details): Ending {
  const { denied } = result;
  const text = clean(result.text);
  const parsed = jsonIn(result.text) ?? jsonIn(text);
  const denials = denied.length > 0 && { denied: denied.slice(0, MOST_DENIALS) };
  const output = { ...(isObject(parsed) ? parsed : { text }), ...denials };
  const summary = [result.summary, denials && `⚠️ ${denialsInWords(denied)}`].filter(Boolean).join("\n\n");
  const report = { summary: summary || undefined, details };
  const isWhole = result.text.length < KEPT_LENGTH;
  if (isWhole && Buffer.byteLength(stringifyJson(output)) <= MOST_RESULT_BYTES) return { ...report, output };
  if (result.firstCharacter !== "{")
    return { ...report, output: { tail: tail(text, TAIL_LENGTH), ...denials } };
  const error =
    `The command succeeded, but its JSON output is over the limit of ${MOST_RESULT_BYTES / 1000} kB. ` +
    "Print a reference to large data instead, and logs to standard error.";
  return { error, details };
}

/** As GitHub, GitLab, Bitbucket, Gitea and Azure DevOps write them. */
export const pullRequestsIn = (text: string): string[] =>
  text.match(/https?:\/\/[\w.:/%~-]{1,250}?\/(pulls?|merge_requests|pull-?requests?)\/\d+/g) ?? [];

/** The newest that the protocol takes. */
export function withLinks(details: Details, found: string[]): Details {
  const usable = found.filter((url) => detailsSchema.safeParse({ links: [url] }).success);
  const links = [...new Set([...(details.links ?? []), ...usable])].slice(-MOST_LINKS);
  return usable.length > 0 ? { ...details, links } : details;
}
