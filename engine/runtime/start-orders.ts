// What a start asks for, looked up and frozen as the order that the rules begin a run from.
import { compact } from "es-toolkit/array";
import { pick } from "es-toolkit/object";
import { type Config, type Environment, environmentsFor } from "../config.js";
import type { Directory, Library, Published } from "../ports.js";
import { workflowsFor } from "../queries/startable.js";
import { type Attachment, type Mention, type Refusal, refuse, type StartOrder } from "../rules/commands.js";
import { type Actor, holdersOf, keysFor, only, type Person, personOf } from "../rules/people.js";
import type { Origin, RunState, TestSetup } from "../rules/state.js";
import { innerWorkflowsOf } from "../workflow/inner-workflows.js";
import { stringifyJson } from "../workflow/json-text.js";
import { workflowsProposedBy, workflowsUsedBy } from "../workflow/kinds/index.js";
import { byName } from "../workflow/kinds/workflow.js";
import { checkWorkflow } from "../workflow/parse.js";
import { quoted, suggestion } from "../workflow/suggest.js";
import type { JsonObject, People, Workflow } from "../workflow/types.js";
import { asPeople } from "./acting.js";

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

type Chosen = Pick<Origin, "workflow" | "version" | "test">;

const MAX_INPUT_LENGTH = 1_000_000;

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

export class StartOrders {
  constructor(
    private readonly config: Config,
    private readonly directory: Directory,
    private readonly library: Library,
    private readonly read: (run: string) => Promise<RunState | undefined>,
  ) {}

  async orderFor(actor: Actor, request: StartRequest): Promise<StartOrder | Refusal> {
    const { source, channel, inputs, context, attachments, link, schedule, chat, mention } = request;
    const chosen = await this.choose(actor, request.workflow);
    if ("ok" in chosen) return chosen;
    const environment = chooseEnvironment(this.config, chosen.workflow, request.environment);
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
    const message = `${quoted(user)} is no full member of this workspace. To ask on someone's behalf, give a member's Slack id or email.`;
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
      const [fault] = checkWorkflow(user, this.config, { workflows });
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
}
