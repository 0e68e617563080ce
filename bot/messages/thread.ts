// What was written in a thread above a mention.
import { takeRightWhile } from "es-toolkit/array";
import { mayStart } from "../../engine/rules/access.js";
import type { Attachment } from "../../engine/rules/commands.js";
import { personOf } from "../../engine/rules/people.js";
import type { Input, RunState } from "../../engine/rules/state.js";
import type { Workflow } from "../../engine/workflow/types.js";
import { count } from "../../views/text.js";
import { type Precedence, UPKEEP } from "../delivery/slack/fairness.js";
import { pagesOf } from "../directory/cached-read.js";
import { explain, refusalOf } from "../errors.js";
import type { Services } from "../services.js";
import type { Spot } from "./incoming.js";
import { asOneText, plainName, type ReadableMessage, readMessage } from "./read.js";

const MOST_CHARACTERS = 60_000;
const MOST_MESSAGES = 100;
const MOST_FILES = 10;
const READ_TIMEOUT = 60_000;

type Posted = ReadableMessage & { ts?: string };
type Heard = { input: Input; attachments: Attachment[] };

export interface ThreadSoFar {
  talk: Input[];
  attachments: Attachment[];
}

/** For `chat`, only what it has not heard. The words of those who may not start `workflow` are marked as data. */
export async function threadAbove(
  services: Services,
  spot: Spot,
  workflow: Workflow | undefined,
  chat?: RunState,
): Promise<ThreadSoFar> {
  const all = await messagesAbove(services, spot).catch((error: unknown) => {
    if (refusalOf(error) === undefined) throw error;
    return explain(error);
  });
  if (typeof all === "string")
    return {
      talk: [{ text: `[The thread could not be read. Tell the person so. ${all}]` }],
      attachments: [],
    };

  const { botId } = await services.slack.identity();
  const isNews = ({ ts = "", bot_id }: Posted): boolean =>
    !chat || (bot_id !== botId && !chat.threadHeard.has(ts));
  const lastHeard = all.findLastIndex(({ ts = "" }) => chat?.threadHeard.has(ts));
  const [first, ...rest] = all.slice(lastHeard + 1).filter(isNews);
  if (!first) return { talk: [], attachments: [] };

  // The first message says what the thread is about, and the last ones what is wanted now.
  const read = (message: Posted): Promise<Heard> => hear(services, message, workflow);
  const opening = await read(first);
  let room = MOST_CHARACTERS - lengthOf(opening);
  const latest = takeRightWhile(
    await Promise.all(rest.slice(1 - MOST_MESSAGES).map(read)),
    (heard) => (room -= lengthOf(heard)) >= 0,
  );
  const leftOut = rest.length - latest.length;
  const files = [opening, ...latest].flatMap(({ attachments }) => attachments);
  const gaps = [
    leftOut > 0 && `${count(leftOut, "message")} from here on`,
    files.length > MOST_FILES && `the first ${count(files.length - MOST_FILES, "file")}`,
  ].filter(Boolean);
  const gap = { text: `[Left out, as the thread is long: ${gaps.join(", and ")}. Say so if it may matter.]` };
  const inputsOf = (some: Heard[]): Input[] => some.filter(lengthOf).map(({ input }) => input);
  return {
    talk: [...inputsOf([opening]), ...(gaps.length > 0 ? [gap] : []), ...inputsOf(latest)],
    attachments: files.slice(-MOST_FILES),
  };
}

/** As one text, for a run that has a thread of its own. */
export const talkAsText = (talk: Input[]): string =>
  talk.map(({ text, quoted = [] }) => asOneText({ text, quoted })).join("\n\n");

const lengthOf = ({ input: { text, quoted = [] } }: Heard): number =>
  quoted.reduce((sum, part) => sum + part.text.length, text.length);

async function messagesAbove(
  { slack, delivery }: Services,
  { channel, thread, ts }: Spot,
): Promise<Posted[]> {
  if (thread === ts) return [];
  const signal = AbortSignal.timeout(READ_TIMEOUT);
  const precedence = (): Precedence => ({ ...UPKEEP, isByHand: true });
  const pages = pagesOf((cursor) =>
    delivery.limiter.onTurn(
      { method: "conversations.replies", priority: () => "request", precedence },
      signal,
      () => slack.client.conversations.replies({ channel, ts: thread, latest: ts, limit: 999, cursor }),
    ),
  );
  // Slack repeats the thread's first message on every page.
  const found = new Map<string | undefined, Posted>();
  for await (const { messages = [] } of pages)
    for (const message of messages)
      if (Number(message.ts) < Number(ts)) found.set(message.ts, message as Posted);
  return [...found.values()];
}

async function hear(services: Services, message: Posted, workflow?: Workflow): Promise<Heard> {
  const { ts, user, bot_id } = message;
  const { text: typed, quoted, attachments: files } = await readMessage(services, message);
  const text = typed || (quoted.length === 0 && files.length > 0 ? "(A file.)" : "");
  const writer = user && !bot_id ? await services.directory.actor(user) : undefined;
  const sharedBy = plainName(writer?.name ?? (bot_id ? "an app" : "someone"));
  const attachments = files.map((file) => ({ ...file, sharedBy }));
  if (writer && workflow && mayStart(workflow, writer))
    return { input: { ts, text, quoted, from: personOf(writer) }, attachments };
  const own = text ? [{ source: `a message by ${sharedBy}`, text }] : [];
  return { input: { ts, text: "", quoted: [...own, ...quoted] }, attachments };
}
