import type { Task } from "./types.js";

/** A set of tasks with one bit for each, so that comparing whole ancestries stays cheap. */
export type TaskSet = bigint;

const parentsOf = (task: Task): string[] => [...task.needs, ...task.after];

/** Walks depth first without recursion, since a chain may be thousands long. */
function walk<T extends Task>(tasks: T[]): { order: T[]; cycles: T[][] } {
  const position = new Map(tasks.map((task, index) => [task.id, index]));
  const state = new Map<T, "open" | "placed">();
  const order: T[] = [];
  const cycles: T[][] = [];
  const stack: { task: T; waitingFor: number[] }[] = [];
  const enter = (task: T): void => {
    state.set(task, "open");
    stack.push({
      task,
      waitingFor: parentsOf(task)
        .flatMap((id) => position.get(id) ?? [])
        .sort((a, b) => b - a),
    });
  };
  for (const start of tasks) {
    if (!state.has(start)) enter(start);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const parent = tasks[top.waitingFor.pop() ?? -1];
      if (!parent) {
        state.set(top.task, "placed");
        order.push(top.task);
        stack.pop();
      } else if (!state.has(parent)) enter(parent);
      else if (state.get(parent) === "open" && cycles.length < 10) {
        cycles.push(stack.slice(stack.findIndex(({ task }) => task === parent)).map(({ task }) => task));
      }
    }
  }
  return { order, cycles };
}

/** Every task after those that it waits for, else as given. */
export const inOrder = <T extends Task>(tasks: T[]): T[] => walk(tasks).order;

/** The first few; in each, a task waits for the next and the last for the first. */
export const cyclesIn = (tasks: Task[]): Task[][] => walk(tasks).cycles;

export class Graph {
  private readonly position: Map<string, number>;
  /** What ends before the task starts. */
  readonly upstream: (id: string) => TaskSet;
  /** What it needs, directly or not. */
  readonly needed: (id: string) => TaskSet;

  /** `tasks` must be in order. */
  constructor(readonly tasks: Task[]) {
    this.position = new Map(tasks.map((task, index) => [task.id, index]));
    this.upstream = this.gather(parentsOf, (parent) => this.only(parent.id));
    this.needed = this.gather(
      (task) => task.needs,
      (parent) => this.only(parent.id),
    );
  }

  task(id: string): Task | undefined {
    return this.tasks[this.position.get(id) ?? -1];
  }

  only(id: string): TaskSet {
    const position = this.position.get(id);
    return position === undefined ? 0n : 1n << BigInt(position);
  }

  has(set: TaskSet, id: string): boolean {
    return (set & this.only(id)) !== 0n;
  }

  where(test: (task: Task) => boolean): TaskSet {
    return this.tasks.reduce((set, task) => (test(task) ? set | this.only(task.id) : set), 0n);
  }

  /** Latest first. */
  *members(set: TaskSet): Generator<Task> {
    const bits = set.toString(2);
    for (let at = bits.indexOf("1"); at >= 0; at = bits.indexOf("1", at + 1))
      yield this.tasks[bits.length - 1 - at] as Task;
  }

  /** For each task, all that its ancestors along `edges` contribute. */
  gather(edges: (task: Task) => string[], contribution: (parent: Task) => TaskSet): (id: string) => TaskSet {
    const gathered = new Map<string, TaskSet>();
    for (const task of this.tasks) {
      const parents = edges(task).flatMap((id) => this.task(id) ?? []);
      gathered.set(
        task.id,
        parents.reduce((set, parent) => set | (gathered.get(parent.id) ?? 0n) | contribution(parent), 0n),
      );
    }
    return (id) => gathered.get(id) ?? 0n;
  }
}
