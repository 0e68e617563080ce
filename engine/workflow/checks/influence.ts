import type { Reference } from "../cel.js";
import { eventTriggersOf, inputsFilledBy } from "../event-triggers.js";
import type { TaskSet } from "../graph.js";
import { formatOf, isUntrusted } from "../kinds/index.js";
import type { Task } from "../types.js";
import { conditionSites, type Site } from "./sites.js";
import type { Subject } from "./subject.js";

const tasksIn = (references: Reference[]): { id: string; part?: string }[] =>
  references.flatMap(([variable, id, part]) =>
    variable === "tasks" && id !== undefined ? [{ id, part }] : [],
  );

/** Traces values back to the agents, workers, signals and events ("sources") that they come from. */
export class Influence {
  /** Sources that can change a task's status or output. */
  private readonly swayedBy = new Map<string, TaskSet>();
  /** Sources whose values can be in a task's output without a person having seen them. */
  private readonly fedBy = new Map<string, TaskSet>();
  /** Tasks that a source can make fail, skipping all that need them. */
  private failable: TaskSet = 0n;
  /** Stands among the sources for the event that starts a run. No task has its bit. */
  readonly event: TaskSet;
  /** The inputs in which an event can put a value of its own. */
  private readonly eventInputs: string[];

  constructor(private readonly subject: Subject) {
    const { graph, outline, workflow } = subject;
    this.event = 1n << BigInt(graph.tasks.length);
    this.eventInputs = eventTriggersOf(workflow)
      .flatMap(inputsFilledBy)
      .filter((name) => !workflow.inputs[name]?.enum);
    if (!graph.tasks.some(isUntrusted) && !this.eventInputs.length) return;
    for (const task of graph.tasks) {
      const own = graph.only(task.id);
      const decisive = [...subject.readAt(this.decisiveSites(task), task), ...outline.partsOf(task)];
      const carried = [...subject.readAt(subject.carriedBy(task), task), ...outline.resultsOf(task)];
      const swayed = isUntrusted(task) ? own : this.swaying(decisive, task);
      this.swayedBy.set(task.id, swayed);
      this.fedBy.set(task.id, isUntrusted(task) ? own : this.supplying(carried, task));
      if (swayed !== 0n && !task.optional) this.failable |= own;
    }
  }

  /** The sources that have any say in what `reader` finds at these references. */
  swaying(references: Reference[], reader: Task): TaskSet {
    const readsEvent = references.some(
      ([variable, name]) => variable === "inputs" && this.eventInputs.some((one) => one === (name ?? one)),
    );
    return tasksIn(references).reduce(
      (set, { id }) => set | this.sway(id, reader),
      readsEvent ? this.event : 0n,
    );
  }

  /** The sources that provide the values at these references. An event is none: every approval sees the inputs. */
  supplying(references: Reference[], reader: Task): TaskSet {
    return (
      ~this.event &
      tasksIn(references).reduce(
        (set, { id, part }) =>
          set |
          (part === "output" || part === "summary" ? (this.fedBy.get(id) ?? 0n) : this.sway(id, reader)),
        0n,
      )
    );
  }

  private sway(id: string, reader: Task): TaskSet {
    const { graph } = this.subject;
    // A failure that skips the task read is visible to the reader, unless it skips the reader too.
    const visible = graph.needed(id) & this.failable & ~graph.needed(reader.id);
    return [...graph.members(visible)].reduce(
      (set, task) => set | (this.swayedBy.get(task.id) ?? 0n),
      this.swayedBy.get(id) ?? 0n,
    );
  }

  /** What a person is shown does not decide for them; whether and whom the task asks does. */
  private decisiveSites(task: Task): Site[] {
    const { subject } = this;
    if (formatOf(task).outputBy !== "person")
      return subject.sitesOf(task).filter(({ use }) => use !== "shown");
    return [...conditionSites(task, []), ...subject.carriedBy(task)];
  }
}
