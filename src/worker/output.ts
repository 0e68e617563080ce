// Turns what a command prints into reports, keeping a bounded amount of it.
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { isObject } from "../../engine/workflow/json.js";
import { jsonIn, stringifyJson } from "../../engine/workflow/json-text.js";
import type { Details, ReportBody } from "../api/worker-schemas.js";
import type { Child } from "./child.js";
import { type Format, newsIn } from "./formats.js";

/** As JSON. With the summary and the details, this fits into one report. */
const MOST_RESULT_BYTES = 200_000;
/** A text that is cut to this length is still over the limit, so a part never passes for the whole. */
const KEPT_LENGTH = MOST_RESULT_BYTES + 1;
const TAIL_LENGTH = 32_000;
const SHOWN_LENGTH = 2500;

/** At most `length` characters; an ellipsis stands for the beginning, if that is left out. */
const tail = (text: string, length: number): string =>
  text.length <= length ? text : `…${text.slice(1 - length).replace(/^[\udc00-\udfff]/, "")}`;

const clean = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .trim();

/** The thread shows Markdown, and a terminal's text is not that. */
const fenced = (text: string): string => text && `\`\`\`\n${text.replaceAll("```", "ˋˋˋ")}\n\`\`\``;

export class Output {
  private unreported = "";
  private result = "";
  private firstCharacter: string | undefined;
  private stderr = "";
  private error: string | undefined;
  private details: Details;
  private hasNewDetails = true;

  constructor(
    { stdout, stderr }: Child,
    private readonly format: Format,
    folder: string,
  ) {
    this.details = { folder: tail(folder, 500) };
    stderr.on("data", (text: string) => {
      this.stderr = tail(this.stderr + text, SHOWN_LENGTH);
      if (format === "text") this.add(text);
    });
    if (format === "text") {
      stdout.on("data", (text: string) => {
        this.keep(this.result + text);
        this.add(text);
      });
      return;
    }
    createInterface({ input: stdout }).on("line", (line) => {
      const { activity, result, error, details } = newsIn(line, format);
      if (activity) this.add(`${activity}\n\n`);
      if (result !== undefined) {
        this.firstCharacter = undefined;
        this.keep(result);
      }
      this.error ??= error;
      this.hasNewDetails ||= details !== undefined;
      Object.assign(this.details, details);
    });
  }

  /** What is new since the last call, if anything is. */
  activity(): ReportBody<"activity"> | undefined {
    const text = this.shown(this.unreported);
    const details = this.hasNewDetails ? this.details : undefined;
    [this.unreported, this.hasNewDetails] = ["", false];
    return text || details ? { text, details } : undefined;
  }

  /** The last activity, without what the ending is about to say again. */
  lastActivity(hasFailed: boolean): ReportBody<"activity"> | undefined {
    const [unreported, ending] = [clean(this.unreported), clean(hasFailed ? this.stderr : this.result)];
    if (ending.endsWith(unreported.replace(/^…/, ""))) return undefined;
    const text = this.shown(
      ending && unreported.endsWith(ending) ? unreported.slice(0, -ending.length) : unreported,
    );
    return text ? { text } : undefined;
  }

  /** `exit` is how the command ended, unless that was well. */
  failure(exit: string | undefined): ReportBody<"fail"> | undefined {
    if (exit === undefined && this.error === undefined) return undefined;
    const reasons = [
      exit ?? "The command failed.",
      tail(this.error ?? "", SHOWN_LENGTH),
      // Not fenced, since the run card shows the beginning of this on one line.
      clean(this.stderr).replace(/^(?=.)/gm, "    "),
    ];
    return { error: reasons.filter(Boolean).join("\n\n"), details: this.details };
  }

  /** Too long a log leaves only its `tail`. Too long an object fails, since its keys would read as absent. */
  completion(): ReportBody<"complete"> | ReportBody<"fail"> {
    const text = clean(this.result);
    const parsed = jsonIn(this.result) ?? jsonIn(text);
    const output = isObject(parsed) ? parsed : { text };
    const report = { summary: this.shown(text), details: this.details };
    const isWhole = this.result.length < KEPT_LENGTH;
    if (isWhole && Buffer.byteLength(stringifyJson(output)) <= MOST_RESULT_BYTES)
      return { ...report, output };
    if (this.firstCharacter !== "{") return { ...report, output: { tail: tail(text, TAIL_LENGTH) } };
    const error =
      `The command succeeded, but its JSON output is over the limit of ${MOST_RESULT_BYTES / 1000} kB. ` +
      "Print a reference to large data instead, and logs to standard error.";
    return { error, details: this.details };
  }

  private keep(result: string): void {
    this.firstCharacter ??= /\S/.exec(result)?.[0];
    this.result = result.slice(-KEPT_LENGTH);
  }

  private add(text: string): void {
    this.unreported = tail(this.unreported + text, SHOWN_LENGTH);
  }

  private shown(printed: string): string | undefined {
    const text = tail(clean(printed), SHOWN_LENGTH);
    return (this.format === "text" ? fenced(text) : text) || undefined;
  }
}
