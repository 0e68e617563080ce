// Lays a workflow out as one graph, with the tasks of its lists and inner workflows in their places, so that
// every check sees through them. A task inside `roll` has the id `roll.restart`. What is handed in or out (the
// list, each input, the outputs) becomes a relay: a made-up `say` task, since that kind only passes values on.
import type { Reference } from "../cel.js";
import type { Fault } from "../document.js";
import type { Path } from "../json.js";
import { type EachTask, isEach } from "../kinds/each.js";
import { isWorkflowTask, type Workflows, type WorkflowTask } from "../kinds/workflow.js";
import { MOST_TASKS } from "../schema.js";
import type { Json, JsonObject, Task, Workflow } from "../types.js";
import { unknown } from "./configured.js";

const MOST_NESTING = 5;

/** Tasks that are written side by side. */
export interface Group {
  workflow: Workflow;
  /** As they are written, `finally` included. */
  tasks: Task[];
  /** In the file of `workflow`, where the key `tasks` is. */
  path: Path;
  holder?: EachTask | WorkflowTask;
}

interface Origin {
  group: Group;
  /** Unset for a relay. */
  written?: Task;
  isFinally?: boolean;
  /** The schema that a relayed input must fit. */
  fits?: JsonObject;
}

const idIn = ({ holder }: Group, id: string): string => (holder ? `${holder.id}.${id}` : id);
const startOf = ({ id }: Task): string => `${id}:start`;
const inputOf = ({ id }: Task, name: string): string => `${id}:inputs.${name}`;
const outputOf = (id: string): Reference => ["tasks", id, "output"];

export class Outline {
  /** Each after those that it waits for. */
  readonly tasks: Task[] = [];
  readonly root: Group;
  /** Why a list or an inner workflow is left closed. */
  readonly faults: Fault[] = [];
  private readonly byId = new Map<string, Task>();
  private readonly origins = new Map<Task, Origin>();
  private readonly insides = new Map<Task, Group>();
  private count = 0;

  /** With `others` unset, inner workflows are left closed without a fault. */
  constructor(
    workflow: Workflow,
    private readonly others: Workflows | undefined,
  ) {
    this.root = { workflow, tasks: [...workflow.tasks, ...workflow.finally], path: [] };
    this.lay(this.root);
  }

  originOf(task: Task): Origin {
    return this.origins.get(task) as Origin;
  }

  /** As it is written. */
  idOf(task: Task): string {
    return this.originOf(task).written?.id ?? task.id;
  }

  /** In the file that it is written in. */
  pathOf(task: Task): Path {
    const { group, isFinally } = this.originOf(task);
    return [...group.path, isFinally ? "finally" : "tasks", this.idOf(task)];
  }

  /** Whether it is written in the file under check. */
  isOwn(task: Task): boolean {
    const { group, written } = this.originOf(task);
    return written !== undefined && group.workflow === this.root.workflow;
  }

  /** The root, and those inside the file's own lists. */
  ownGroups(): Group[] {
    return [this.root, ...this.insides.values()].filter(({ workflow }) => workflow === this.root.workflow);
  }

  /** The `each` and `workflow` tasks around it, innermost first. */
  holdersOf(task: Task): (EachTask | WorkflowTask)[] {
    const { holder } = this.originOf(task).group;
    return holder ? [holder, ...this.holdersOf(holder)] : [];
  }

  /** The lists around it within its own workflow, innermost first. */
  listsAround(task: Task): EachTask[] {
    const { holder } = this.originOf(task).group;
    return holder && isEach(holder) ? [holder, ...this.listsAround(holder)] : [];
  }

  /** The list that gives `variable` its value for this task. */
  listOf(task: Task, variable: string): EachTask | undefined {
    return this.listsAround(task).find((list) => variable === list.as || variable === "index");
  }

  innerWorkflowOf(task: WorkflowTask): Workflow | undefined {
    return this.insides.get(task)?.workflow;
  }

  member(group: Group, id: string): Task | undefined {
    const task = this.byId.get(idIn(group, id));
    return task && this.originOf(task).written?.id === id ? task : undefined;
  }

  sibling(task: Task, id: string): Task | undefined {
    return this.member(this.originOf(task).group, id);
  }

  /** The groups whose tasks `reader` can name, nearest first. */
  groupsSeenBy(reader: Task | undefined): Group[] {
    return reader
      ? [reader, ...this.listsAround(reader)].map((task) => this.originOf(task).group)
      : [this.root];
  }

  /** What `tasks.ID` means to `reader`. */
  find(reader: Task | undefined, id: string): Task | undefined {
    return this.groupsSeenBy(reader).flatMap((group) => this.member(group, id) ?? [])[0];
  }

  /** `reader`, or the list around it, whose `needs` could name `target`. */
  waiterFor(reader: Task, target: Task): Task {
    const { group } = this.originOf(target);
    return this.listsAround(reader).find((list) => this.originOf(list).group === group) ?? reader;
  }

  /** Where a task begins: before the tasks inside it, if it has any. */
  startOf(task: Task): string {
    return this.insides.has(task) ? startOf(task) : task.id;
  }

  /** What `reader` reads by a reference, in terms of this graph and the outermost inputs. */
  resolve(reader: Task, reference: Reference): Reference[] {
    const [variable, key, ...rest] = reference;
    const list = this.listOf(reader, variable);
    if (list) return [outputOf(startOf(list))];
    if (variable === "tasks") {
      const task = this.find(reader, key ?? "");
      return task ? [["tasks", task.id, ...rest]] : [];
    }
    const user = variable === "inputs" && this.holdersOf(reader).find(isWorkflowTask);
    if (!user) return [reference];
    return Object.keys(user.inputs).flatMap((name) =>
      key === undefined || key === name ? [outputOf(inputOf(user, name))] : [],
    );
  }

  /** The tasks right inside it. How they end decides how it ends. */
  partsOf(task: Task): Reference[] {
    const inside = this.insides.get(task);
    return inside?.tasks.map(({ id }) => ["tasks", idIn(inside, id)]) ?? [];
  }

  /** What its output repeats of the tasks inside it. */
  resultsOf(task: Task): Reference[] {
    return this.insides.has(task) && isWorkflowTask(task)
      ? [outputOf(`${task.id}:outputs`)]
      : this.partsOf(task);
  }

  /** Moves a fault in another file's task to the task that uses that workflow. */
  located(task: Task, fault: Fault): Fault {
    const user = this.holdersOf(task).findLast(isWorkflowTask);
    if (!user) return fault;
    const { name } = this.originOf(task).group.workflow;
    return {
      path: [...this.pathOf(user), "workflow"],
      message: `In ${name}, at ${fault.path.join(".")}: ${fault.message}`,
    };
  }

  private lay(group: Group): void {
    const { holder } = group;
    const closing = new Set<Task>(group.workflow.finally);
    const inGroup = (id: string): string => idIn(group, id);
    const work = group.tasks.flatMap((written) => (closing.has(written) ? [] : inGroup(written.id)));
    this.count += group.tasks.length;
    for (const written of group.tasks) {
      const isFinally = closing.has(written);
      const task = {
        ...written,
        id: inGroup(written.id),
        needs: written.needs.map(inGroup),
        after: written.after.map(inGroup),
      };
      // An inner `finally` needs nothing, so no approval counts as standing before it.
      if (holder && isFinally) task.after.push(...work);
      else if (holder && task.needs.length === 0) task.needs.push(startOf(holder));
      this.origins.set(task, { group, written, isFinally });
      if (isEach(task) || isWorkflowTask(task)) this.open(task);
      this.add(task);
    }
  }

  private open(holder: EachTask | WorkflowTask): void {
    const inside = this.insideOf(holder);
    if (!inside) return;
    this.insides.set(holder, inside);
    const { group } = this.originOf(holder);
    const { needs, after } = holder;
    const relay = (id: string, value: Json, edges: Pick<Task, "needs" | "after">, origin: Origin): string => {
      const task: Task = { id, title: id, retries: 0, kind: "say", text: value as string, ...edges };
      this.origins.set(task, origin);
      this.add(task);
      return id;
    };
    const inputs = Object.entries(isEach(holder) ? {} : holder.inputs).map(([name, value]) =>
      relay(inputOf(holder, name), value, { needs, after }, { group, fits: inside.workflow.inputs[name] }),
    );
    relay(
      startOf(holder),
      isEach(holder) ? holder.in : "",
      { needs: [...needs, ...inputs], after },
      { group },
    );
    this.lay(inside);
    // Not `needs`: an approval inside stands only before the tasks inside.
    const parts = inside.tasks.map(({ id }) => idIn(inside, id));
    if (!isEach(holder))
      relay(
        `${holder.id}:outputs`,
        inside.workflow.outputs ?? {},
        { needs: [], after: parts },
        { group: inside },
      );
    holder.after = [...after, ...parts];
  }

  private insideOf(holder: EachTask | WorkflowTask): Group | undefined {
    const around = [holder, ...this.holdersOf(holder)].map((task) => this.originOf(task).group.workflow);
    const path = [...this.pathOf(holder), holder.kind];
    const refuse = (message: string): undefined =>
      void this.faults.push(this.located(holder, { path, message }));
    if (around.length > MOST_NESTING)
      return refuse(
        `Lists and inner workflows nest deeper than the limit of ${MOST_NESTING} levels. Flatten one.`,
      );
    let inside: Group = { workflow: around[0] as Workflow, tasks: [], path, holder };
    if (isEach(holder)) inside.tasks = holder.tasks;
    else {
      const key = holder.name.toLowerCase();
      const chain = [...new Set(around)].map(({ name }) => name).reverse();
      if (chain.some((name) => name.toLowerCase() === key))
        return refuse(
          `These workflows use each other in a cycle: ${[...chain, holder.name].join(" → ")}. Remove one use.`,
        );
      if (!this.others) return undefined;
      const workflow = this.others.get(key);
      if (!workflow) {
        const names = [...this.others.values()]
          .map(({ name }) => name)
          .filter((name) => !chain.includes(name));
        const faults = unknown("workflow", holder.name, names, [...path, "name"], "Write it first.");
        return void this.faults.push(...[...faults].map((fault) => this.located(holder, fault)));
      }
      inside = { workflow, tasks: [...workflow.tasks, ...workflow.finally], path: [], holder };
    }
    if (this.count + inside.tasks.length <= MOST_TASKS) return inside;
    return refuse(
      `With the tasks inside its lists and inner workflows, this workflow is over the limit of ${MOST_TASKS} tasks. Split it.`,
    );
  }

  private add(task: Task): void {
    this.tasks.push(task);
    this.byId.set(task.id, task);
  }
}
