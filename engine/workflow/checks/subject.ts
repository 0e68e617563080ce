import { type Config, type Environment, environmentsFor, type Risk } from "../../config.js";
import { Graph } from "../graph.js";
import type { Path } from "../json.js";
import type { Place, ToolUse } from "../kinds/format.js";
import { formatOf, placeOf, sitesOf } from "../kinds/index.js";
import { splitTool } from "../tool-names.js";
import type { Task, Workflow } from "../types.js";
import type { Site } from "./sites.js";

/** A workflow under check, and where its parts are in the file. */
export class Subject {
  /** Includes the `finally` tasks. */
  readonly graph: Graph;
  /** Those that it may run in. */
  readonly environments: Environment[];
  readonly #closing: Set<Task>;

  constructor(
    readonly workflow: Workflow,
    readonly config: Config,
    /** Tasks whose own problems are reported already, and about which nothing is known. */
    readonly unreadable: ReadonlySet<string> = new Set(),
  ) {
    this.graph = new Graph([...workflow.tasks, ...workflow.finally]);
    this.environments = environmentsFor(config, workflow);
    this.#closing = new Set(workflow.finally);
  }

  isFinally(task: Task): boolean {
    return this.#closing.has(task);
  }

  pathOf(task: Task, ...within: Path): Path {
    return [this.isFinally(task) ? "finally" : "tasks", task.id, ...within];
  }

  placeOf(task: Task): Place {
    return placeOf(this.workflow, task, this.pathOf(task));
  }

  /** The path of a key under the task's kind. */
  bodyOf(task: Task, ...within: Path): Path {
    return [...this.placeOf(task).body, ...within];
  }

  sitesOf(task: Task): Site[] {
    return sitesOf(this.workflow, task, this.pathOf(task));
  }

  carriedBy(task: Task): Site[] {
    return formatOf(task).carried(task, this.placeOf(task));
  }

  toolsOf(task: Task): ToolUse[] {
    return formatOf(task).tools(task, this.placeOf(task));
  }

  /** The worst that the config says of the tool. Only its server knows the rest, and checks are offline. */
  riskOf(tool: string): Risk | "unknown" {
    const { server, name } = splitTool(tool);
    const risks = this.environments.map(({ mcpServers }) => mcpServers[server]?.risk?.[name] ?? "unknown");
    return (
      (["destructive", "write", "unknown", "read"] as const).find((risk) => risks.includes(risk)) ?? "unknown"
    );
  }
}
