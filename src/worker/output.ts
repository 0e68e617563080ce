// Turns what a command prints into reports, keeping a bounded amount of it.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../../engine/async/backoff.js";
import type { Details, ReportBody } from "../api/worker-schemas.js";
import type { Child } from "./child.js";
import type { ClaimLink } from "./claim-link.js";
import {
  clean,
  completionOf,
  denialsInWords,
  type Ending,
  failureOf,
  fenced,
  KEPT_LENGTH,
  oneTitle,
  pullRequestsIn,
  SHOWN_LENGTH,
  tail,
  withLinks,
} from "./ending.js";
import { type Format, newsIn, type ToolCall } from "./formats.js";

type Printed = Exclude<Format, "acp">;

/** Each activity is a message in Slack, so the pause between them doubles. */
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 60_000;

export async function relayOutput(
  child: Child,
  link: ClaimLink,
  format: Printed,
  folder: string,
): Promise<Ending> {
  const output = new Output(child, format, folder);
  const running = new AbortController();
  async function relay({ signal }: AbortController): Promise<void> {
    for (let shown = 0; !signal.aborted;) {
      const activity = output.activity();
      await link.show(activity);
      if (activity?.text) shown++;
      await sleep(backoff(shown, FIRST_PAUSE, LONGEST_PAUSE), undefined, { signal }).catch(() => {});
    }
  }

  child.stdin.end(link.claim.prompt);
  const relaying = relay(running).catch((error: unknown) => link.close(error));
  const exit = await child.ended;
  running.abort();
  await relaying;
  const failure = output.failure(exit);
  await link.show(output.lastActivity(failure !== undefined));
  return failure ?? output.completion();
}

class Output {
  private unreported = "";
  private result = "";
  private firstCharacter: string | undefined;
  private stderr = "";
  private error: string | undefined;
  private readonly calls = new Map<string, ToolCall>();
  private details: Details;
  private hasNewDetails = true;

  constructor(
    { stdout, stderr }: Child,
    private readonly format: Printed,
    folder: string,
  ) {
    this.details = { folder: tail(folder, 500) };
    stderr.on("data", (text: string) => {
      this.stderr = tail(this.stderr + text, SHOWN_LENGTH);
      if (format === "text") this.add(text);
    });
    if (format === "text") {
      stdout.setEncoding("utf8").on("data", (text: string) => {
        this.keep(this.result + text);
        this.add(text);
      });
      return;
    }
    createInterface({ input: stdout }).on("line", (line) => {
      const { activity, result, error, details, calls = [] } = newsIn(line, format);
      if (activity) this.add(`${activity}\n\n`);
      if (result !== undefined) {
        this.firstCharacter = undefined;
        this.keep(result);
      }
      for (const call of calls) this.calls.set(call.id, { ...call, title: oneTitle(call.title) });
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
  failure(exit: string | undefined): Ending | undefined {
    const denied = this.denied();
    const denials = denied.length > 0 ? denialsInWords(denied) : undefined;
    if (exit !== undefined || this.error !== undefined)
      return failureOf([exit ?? "The command failed.", this.error, denials], this.stderr, this.details);
    // An agent that could run nothing has checked nothing, whatever its last message claims.
    const all = [...this.calls.values()];
    const commands = all.filter(({ isCommand }) => isCommand);
    if (![all, commands].some((calls) => calls.length > 0 && calls.every(({ isDenied }) => isDenied)))
      return undefined;
    const cause =
      "The agent was denied every command that it tried, and this format cannot ask anyone. " +
      "Allow them in the agent's own settings, or use --format acp.";
    return failureOf([cause, denials, clean(this.result)], "", this.details);
  }

  completion(): Ending {
    const { result: text, firstCharacter } = this;
    const result = { text, firstCharacter, summary: this.shown(text), denied: this.denied() };
    return completionOf(result, withLinks(this.details, pullRequestsIn(tail(text, SHOWN_LENGTH))));
  }

  private denied(): string[] {
    return [...this.calls.values()].filter(({ isDenied }) => isDenied).map(({ title }) => title);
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
