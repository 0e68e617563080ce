import type { TaskSet } from "../graph.js";
import type { Task } from "../types.js";
import { conditionSites, type Site, sitesIn, sitesOf, wellFormedAt } from "./sites.js";
import type { Subject } from "./subject.js";

const isSource = ({ kind }: Task): boolean =>
  kind === "agent" || kind === "review" || kind === "worker" || kind === "signal";

/** Traces values back to the agents, workers and signals ("sources") that they come from. */
export class Influence {
  /** Sources that can change a task's status or output. */
  readonly #swayedBy = new Map<string, TaskSet>();
  /** Sources whose values can be in a task's output without a person having seen them. */
  readonly #fedBy = new Map<string, TaskSet>();
  /** Tasks that a source can make fail, skipping all that need them. */
  #failable: TaskSet = 0n;

  constructor(private readonly subject: Subject) {
    const { graph, workflow } = subject;
    if (!workflow.tasks.some(isSource)) return;
    for (const task of workflow.tasks) {
      const own = graph.only(task.id);
      const swayed = isSource(task) ? own : this.swaying(this.#decisiveSites(task), task);
      this.#swayedBy.set(task.id, swayed);
      this.#fedBy.set(task.id, isSource(task) ? own : this.supplying(this.#carriedSites(task), task));
      if (swayed !== 0n && !task.optional) this.#failable |= own;
    }
  }

  /** The sources that have any say in what these sites yield when `reader` evaluates them. */
  swaying(sites: Site[], reader: Task): TaskSet {
    return this.#read(sites).reduce((set, { id }) => set | this.#sway(id, reader), 0n);
  }

  /** The sources that provide the values which these sites yield. */
  supplying(sites: Site[], reader: Task): TaskSet {
    return this.#read(sites).reduce(
      (set, { id, part }) =>
        set |
        (part === "output" || part === "summary" ? (this.#fedBy.get(id) ?? 0n) : this.#sway(id, reader)),
      0n,
    );
  }

  #sway(id: string, reader: Task): TaskSet {
    const { graph } = this.subject;
    // A failure that skips the task read is visible to the reader, unless it skips the reader too.
    const visible = graph.needed(id) & this.#failable & ~graph.needed(reader.id);
    return [...graph.members(visible)].reduce(
      (set, task) => set | (this.#swayedBy.get(task.id) ?? 0n),
      this.#swayedBy.get(id) ?? 0n,
    );
  }

  #read(sites: Site[]): { id: string; part?: string }[] {
    const references = sites.flatMap(wellFormedAt).flatMap((expression) => expression.references);
    return references.flatMap(([variable, id, part]) =>
      variable === "tasks" && id !== undefined ? [{ id, part }] : [],
    );
  }

  /** What a person is shown does not decide for them; whether and whom the task asks does. */
  #decisiveSites(task: Task): Site[] {
    if (task.kind === "approval") return conditionSites(this.subject, task);
    if (task.kind === "form") return [...conditionSites(this.subject, task), ...sitesIn(task.responder, [])];
    return sitesOf(this.subject, task);
  }

  #carriedSites(task: Task): Site[] {
    if (task.kind === "call") return task.approval ? [] : sitesIn(task.with, []);
    if (task.kind === "form") return sitesIn(task.responder, []);
    return task.kind === "say" ? sitesIn(task.text, []) : [];
  }
}
