// Everything that a start is checked for, whichever way it came in.
import { createHash, randomBytes } from "node:crypto";
import { compact, uniqBy } from "es-toolkit/array";
import { pick } from "es-toolkit/object";
import { LRUCache } from "lru-cache";
import { KeyedQueue } from "../async/keyed-queue.js";
import { type Config, type Environment, environmentsFor } from "../config.js";
import type { Directory, Library, Published } from "../ports.js";
import { workflowsFor } from "../queries/startable.js";
import { mayRead } from "../rules/access.js";
import { type Attachment, type Mention, type Refusal, refuse, type StartOrder } from "../rules/commands.js";
import { aheadOf } from "../rules/locks/ahead.js";
import { type Actor, holdersOf, keysFor, only, type Person, personOf } from "../rules/people.js";
import { begin } from "../rules/start.js";
import type { Origin, RunState, TestSetup } from "../rules/state.js";
import type { Appended } from "../store/log.js";
import { keyOf, LookupsNeeded } from "../workflow/cel-lookups.js";
import { innerWorkflowsOf } from "../workflow/inner-workflows.js";
import { stringifyJson } from "../workflow/json-text.js";
import { workflowsProposedBy, workflowsUsedBy } from "../workflow/kinds/index.js";
import { byName } from "../workflow/kinds/workflow.js";
import { checkWorkflow } from "../workflow/parse.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import type { JsonObject, People, Workflow } from "../workflow/types.js";
import { asPeople } from "./acting.js";
import { findPerson } from "./lookups.js";
import type { Runtime } from "./runtime.js";

export interface StartRequest extends Pick<
  Origin,
  "source" | "context" | "link" | "schedule" | "chat" | "trigger"
> {
  user: string;
  /** The id or email of the person on whose behalf a program asks. */
  for?: string;
  /** What the `chat` starts with. */
  mention?: Mention;
  workflow: string | Published | { draft: Workflow; test: TestSetup };
  inputs: JsonObject;
  /** The files of the form or the message that it starts from. */
  attachments?: Attachment[];
  /** Files that are given as text, by name. */
  texts?: Record<string, string>;
  channel?: string;
  environment?: string;
  /** With the user it fixes the run's id, so that a repeated start gets the first one's run or refusal. */
  key?: string;
  /** The key is that of a form, which may be corrected and sent again, so a refusal does not use it up. */
  isFromForm?: boolean;
  /** Give it a private channel whatever the workflow says. */
  isPrivate?: boolean;
}

export type Started = { ok: true; run: string; isRepeat: boolean } | Refusal;

type Chosen = Pick<Origin, "workflow" | "version" | "test">;

const MAX_INPUT_LENGTH = 1_000_000;

const keyOfDeletedRun = refuse("conflict", "The run that this key started has been deleted.");

/** If the key has a run or a refusal instead, `start` finds it. */
const answerTo = (run: string, appended: Appended): Started =>
  appended === "stored" ? { ok: true, run, isRepeat: false } : keyOfDeletedRun;

/** It says nothing about the start, which can be asked for again under the same key. */
export const isPassing = ({ code }: Refusal): boolean => code === "unavailable" || code === "rate_limited";

/** A fresh id begins with the time, which keeps new commits together in their index. */
export function runId(user: string, key: string | undefined): string {
  if (key !== undefined) return createHash("sha256").update(`${user}\n${key}`).digest("hex").slice(0, 20);
  return Date.now().toString(16).padStart(11, "0").slice(0, 9) + randomBytes(6).toString("hex").slice(1);
}

/** It is the same whoever asks, so that of two mentions at once in a thread only one starts a run. */
const chatId = (channel: string, thread: string, number: number): string =>
  runId("", `${channel}/${thread}/${number}`);

function chooseEnvironment(
  config: Config,
  workflow: Workflow,
  wanted: string | undefined,
): Environment | Refusal {
  const allowed = environmentsFor(config, workflow);
  const found = allowed.find(
    ({ name }) => wanted === undefined || name.toLowerCase() === wanted.toLowerCase(),
  );
  const fix = suggestion(
    wanted ?? "",
    allowed.map(({ name }) => name),
    "Add one under environments in threadrun.yml.",
  );
  return found ?? refuse("invalid", `"${workflow.name}" has no environment ${quoted(wanted ?? "")}. ${fix}`);
}

/** A linked run knows the old one, so of today's listed participants it keeps those whom that one admitted. */
function noWiderThan(old: RunState | undefined, workflow: Workflow): Workflow {
  if (!workflow.participants) return workflow;
  const admitted = (people: People): boolean => keysFor(people).every((key) => old?.participants.has(key));
  const { users, groups, roles } = workflow.participants;
  const participants = {
    users: users.filter((user) => admitted(only(user))),
    groups: groups.filter((group) => admitted({ users: [], groups: [group] })),
    roles: roles?.filter((role) => admitted(holdersOf(role))),
  };
  return { ...workflow, participants };
}

export class Starter {
  /** Counted in each process for itself; it is a guard against a loop, not a quota. */
  private readonly starts = new LRUCache<string, { count: number }>({ max: 10_000, ttl: 60_000 });
  private readonly arrivals = new KeyedQueue();

  constructor(
    private readonly runtime: Runtime,
    private readonly directory: Directory,
    private readonly library: Library,
    private readonly read: (run: string) => Promise<RunState | undefined>,
  ) {}

  async start(actor: Actor, request: StartRequest): Promise<Started> {
    const { key, isFromForm, chat, channel = "" } = request;
    if (chat) {
      const run = chatId(channel, chat.thread, chat.number);
      const started = await this.attempt(run, actor, request);
      // A refusal is not stored, since it holds for this person and not for the thread.
      return started.ok || !(await this.runtime.log.has(run)) ? started : { ok: true, run, isRepeat: true };
    }
    const run = runId(actor.id, key);
    if (key === undefined) return this.attempt(run, actor, request);
    const started = (await this.repeatOf(run)) ?? (await this.attempt(run, actor, request));
    if (started.ok) return started;
    return isFromForm ? ((await this.repeatOf(run)) ?? started) : this.refuseKey(actor.id, key, started);
  }

  /**
   * Another request with this key may be under way on another process. The run's first position goes to
   * whichever is stored first, that run or this refusal, and every request with the key gets that answer.
   */
  async refuseKey(user: string, key: string, refusal: Refusal): Promise<Started> {
    if (isPassing(refusal)) return refusal;
    const run = runId(user, key);
    return (await this.runtime.log.refuse(run, refusal)) ?? (await this.repeatOf(run)) ?? keyOfDeletedRun;
  }

  /** The thread's latest chat, unless that was deleted, and the number of its next. */
  async chatIn(channel: string, thread: string): Promise<{ chat?: RunState; next: number }> {
    let next = 0;
    while (await this.runtime.log.has(chatId(channel, thread, next))) next++;
    return { chat: next > 0 ? await this.read(chatId(channel, thread, next - 1)) : undefined, next };
  }

  private async repeatOf(run: string): Promise<Started | undefined> {
    return (await this.read(run)) && { ok: true, run, isRepeat: true };
  }

  private async attempt(run: string, actor: Actor, request: StartRequest): Promise<Started> {
    // Counted first, since a refusal is stored too.
    const order = this.count(actor) ?? (await this.orderFor(actor, request));
    if ("ok" in order) return order;

    const begun = await this.beginWithPeople(run, order, actor);
    if ("ok" in begun) return begun;
    const { state } = begun;
    const { lock } = state;
    if (lock === undefined) return answerTo(run, await this.runtime.writer.open(run, begun));
    const open = (): Promise<Started> => this.openWithLock(state, lock, order, actor);
    // Starts that arrive together would otherwise all try for the same place, again and again.
    return order.workflow.whenHeld === "queue" ? this.arrivals.add(lock, open) : open();
  }

  /** The run is begun anew at each try, so that the times of the starts are in the order of their places. */
  private async openWithLock(
    planned: RunState,
    lock: string,
    order: StartOrder,
    actor: Actor,
  ): Promise<Started> {
    const { runtime } = this;
    const run = planned.id;
    const mayQueue = order.workflow.whenHeld === "queue";
    // With nobody queued, the commit itself finds out whether the lock is free.
    const mustLook = mayQueue || (await runtime.log.marks.front(lock, 1)).length > 0;
    for (let isContested = mustLook; ; isContested = true) {
      // Read first: the place is still free only if no such start was stored after what is read below.
      const place = mayQueue ? await runtime.log.marks.nextPlace(lock) : undefined;
      const [first, ...rest] = isContested ? await runtime.locks.claimants(lock) : [];
      if (first && !mayQueue) return this.refusalFor(actor, lock, [first, ...rest]);
      const ahead = first && aheadOf(planned, [first, ...rest]);
      const begun = await this.beginWithPeople(run, { ...order, ahead }, actor);
      if ("ok" in begun) return begun;
      const appended = await runtime.writer.open(run, begun, place);
      if (appended !== "locked") return answerTo(run, appended);
    }
  }

  private async beginWithPeople(
    run: string,
    order: StartOrder,
    actor: Actor,
  ): Promise<ReturnType<typeof begin>> {
    try {
      return begin(run, order, actor, this.runtime.facts(run));
    } catch (error) {
      if (!(error instanceof LookupsNeeded)) throw error;
      const lookups = uniqBy(error.lookups, keyOf);
      const found = await asPeople(() =>
        Promise.all(lookups.map((lookup) => findPerson(this.directory, lookup))),
      );
      if ("ok" in found) return found;
      return this.beginWithPeople(run, { ...order, lookedUp: [...(order.lookedUp ?? []), ...found] }, actor);
    }
  }

  private async orderFor(actor: Actor, request: StartRequest): Promise<StartOrder | Refusal> {
    const { source, channel, inputs, context, attachments, link, schedule, chat, mention } = request;
    const chosen = await this.choose(actor, request.workflow);
    if ("ok" in chosen) return chosen;
    const environment = chooseEnvironment(this.runtime.config, chosen.workflow, request.environment);
    if ("ok" in environment) return environment;
    if (stringifyJson(inputs).length > MAX_INPUT_LENGTH)
      return refuse(
        "invalid",
        "The inputs are over the limit of 1 MB. Pass a reference to large data instead.",
      );

    const innerWorkflows = await this.freezeInner(chosen.workflow);
    if (typeof innerWorkflows === "string")
      return refuse("invalid", `"${chosen.workflow.name}" cannot start: ${innerWorkflows}`);

    const old = link && (await this.read(link.run));
    const onBehalfOf = request.for === undefined ? old?.onBehalfOf : await this.memberNamed(request.for);
    if (onBehalfOf && "ok" in onBehalfOf) return onBehalfOf;

    const isPrivate = request.isPrivate ?? chat?.isDirect;
    const isInChannel = chosen.workflow.audience === "channel" && channel !== undefined && !isPrivate;
    const objection = isInChannel && (await asPeople(() => this.directory.objectionTo(channel, actor.id)));
    if (objection) return typeof objection === "string" ? refuse("forbidden", objection) : objection;
    const place = { audience: isInChannel ? "channel" : "participants", startedIn: channel } as const;
    return {
      ...chosen,
      workflow: link ? noWiderThan(old, chosen.workflow) : chosen.workflow,
      innerWorkflows,
      ...place,
      environment: { name: environment.name, vars: environment.vars },
      inputs,
      onBehalfOf,
      source,
      context,
      attachments,
      link,
      schedule,
      chat,
      mention,
      proposable: await this.freezeProposable([chosen.workflow, ...Object.values(innerWorkflows ?? {})]),
      // Another try has the same inputs, which are still an event's words, and takes over its key.
      trigger: link?.kind === "retry" ? old?.trigger : request.trigger,
    };
  }

  private async memberNamed(user: string): Promise<Person | Refusal> {
    const actor = await asPeople(() => this.directory.actor(user));
    if (actor && "ok" in actor) return actor;
    const message = `${quoted(user)} is no full member of this workspace. For "for", give a member's Slack id or email.`;
    return actor?.isMember ? personOf(actor) : refuse("invalid", message, { for: message });
  }

  private async freezeInner(workflow: Workflow): Promise<StartOrder["innerWorkflows"] | string> {
    if (!workflowsUsedBy(workflow).length) return undefined;
    const active = byName((await this.library.active()).map((published) => published.workflow));
    const frozen = innerWorkflowsOf(workflow, active);
    if (typeof frozen === "string") return frozen;
    // Any of them may have changed since those that use it were checked.
    const workflows = byName(Object.values(frozen));
    for (const user of [workflow, ...workflows.values()].filter((one) => workflowsUsedBy(one).length)) {
      const [fault] = checkWorkflow(user, this.runtime.config, { workflows });
      if (fault) return `"${user.name}" no longer fits the workflows that it runs. ${fault.message}`;
    }
    return frozen;
  }

  private async freezeProposable(workflows: Workflow[]): Promise<StartOrder["proposable"]> {
    const names = [...new Set(workflows.flatMap(workflowsProposedBy))];
    if (!names.length) return undefined;
    const found = await Promise.all(names.map((name) => this.library.current(name)));
    return compact(found).map(({ workflow }) => pick(workflow, ["name", "description", "inputs"]));
  }

  private async choose(actor: Actor, wanted: StartRequest["workflow"]): Promise<Chosen | Refusal> {
    if (typeof wanted !== "string" && "draft" in wanted)
      return { workflow: wanted.draft, version: null, test: wanted.test };
    const published = typeof wanted === "string" ? await this.library.current(wanted) : wanted;
    if (published) return { workflow: published.workflow, version: published.version };
    const names = (await workflowsFor(this.library, actor)).map(({ name }) => name);
    const name = typeof wanted === "string" ? wanted : "";
    return refuse(
      "not_found",
      `There is no workflow ${quoted(name)}. ${suggestion(name, names, "There are none that you may start.")}`,
    );
  }

  private count({ id }: Actor): Refusal | undefined {
    const { startsPerMinute } = this.runtime.config.limits;
    const starts = this.starts.get(id) ?? { count: 0 };
    if (!starts.count) this.starts.set(id, starts);
    if (++starts.count <= startsPerMinute) return undefined;
    return refuse(
      "rate_limited",
      `You have made ${startsPerMinute} starts within a minute, which is the limit (limits.startsPerMinute). Wait a minute.`,
    );
  }

  /** `first` holds the lock or, between two holders, is about to. */
  private async refusalFor(
    actor: Actor,
    lock: string,
    [first, next]: [RunState, ...RunState[]],
  ): Promise<Refusal> {
    const fix =
      first.finishedAt !== undefined
        ? "It has ended, but one of its writes had no answer. Start again once its initiator or an admin has said, in their Inbox, whether that happened."
        : `Start again once it${next ? " and those queued behind it have" : " has"} ended.`;
    const refusal = refuse("conflict", `Another run holds the lock ${quoted(lock)}. ${fix}`);
    const { id, audience, channel } = first;
    const isReader = mayRead(first, actor);
    const maySee =
      isReader || (audience === "channel" && channel && (await this.directory.isOpenTo(channel, actor)));
    // The refusal stands without its link if Slack is away.
    const thread = maySee ? await this.runtime.executors?.threadUrl?.(id).catch(() => undefined) : undefined;
    return { ...refusal, run: isReader ? id : undefined, thread };
  }
}
