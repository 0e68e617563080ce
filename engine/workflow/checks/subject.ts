import {
  type Config,
  configuredRisk,
  type Environment,
  environmentsFor,
  type Risk,
  serversOf,
} from "../../config.js";
import type { Reference } from "../cel.js";
import { Graph } from "../graph.js";
import type { Path } from "../json.js";
import type { TaskLocation, ToolUse } from "../kinds/format.js";
import { formatOf, placeOf, sitesOf, usesModel } from "../kinds/index.js";
import type { Workflows } from "../kinds/workflow.js";
import { splitTool } from "../tool-names.js";
import type { Fields, Task, Workflow } from "../types.js";
import { Outline } from "./outline.js";
import { type Site, wellFormedAt } from "./sites.js";

/** A workflow under check, and where its parts are in the file. */
export class Subject {
  readonly outline: Outline;
  /** Of the outline's tasks. */
  readonly graph: Graph;
  /** Those of the graph that are written in this workflow's file. */
  readonly ownTasks: Task[];
  /** Those that it may run in. */
  readonly environments: Environment[];

  constructor(
    readonly workflow: Workflow,
    readonly config: Config,
    others?: Workflows,
    /** Tasks whose own problems are reported already, and about which nothing is known. */
    readonly unreadable: ReadonlySet<string> = new Set(),
  ) {
    this.outline = new Outline(workflow, others);
    this.graph = new Graph(this.outline.tasks);
    this.ownTasks = this.graph.tasks.filter((task) => this.outline.isOwn(task));
    this.environments = environmentsFor(config, workflow);
  }

  isFinally(task: Task): boolean {
    return this.outline.originOf(task).isFinally === true;
  }

  pathOf(task: Task, ...within: Path): Path {
    return [...this.outline.pathOf(task), ...within];
  }

  placeOf(task: Task): TaskLocation {
    return placeOf(this.outline.originOf(task).group.workflow, task, this.pathOf(task));
  }

  /** The path of a key under the task's kind. */
  bodyOf(task: Task, ...within: Path): Path {
    return [...this.placeOf(task).body, ...within];
  }

  sitesOf(task: Task): Site[] {
    return sitesOf(this.placeOf(task).workflow, task, this.pathOf(task));
  }

  outputFieldsOf(task: Task): Fields | undefined {
    return formatOf(task).outputFields(task, this);
  }

  carriedBy(task: Task): Site[] {
    return formatOf(task).carried(task, this.placeOf(task));
  }

  toolsOf(task: Task): ToolUse[] {
    return formatOf(task).tools(task, this.placeOf(task));
  }

  /** What `reader` reads at these sites, in terms of the graph. */
  readAt(sites: Site[], reader: Task): Reference[] {
    const references = sites.flatMap(wellFormedAt).flatMap((expression) => expression.references);
    return references.flatMap((reference) => this.outline.resolve(reader, reference));
  }

  /** Whatever its prompt says, an agent is told the outputs of what it waits for, or else of what its list does. */
  private briefedOn(task: Task): string[] {
    const { needs = [], after = [] } = this.outline.originOf(task).written ?? {};
    const [list] = this.outline.listsAround(task);
    return list && !needs.length && !after.length ? this.briefedOn(list) : [...task.needs, ...task.after];
  }

  usesOutputOf(task: Task, { id }: Task): boolean {
    if (usesModel(task) && this.briefedOn(task).includes(id)) return true;
    return this.readAt(this.sitesOf(task), task).some(
      ([variable, name, part]) =>
        variable === "tasks" && name === id && part !== "status" && part !== "attempted",
    );
  }

  /** The worst that the config says of the tool. Only its server knows the rest, and checks are offline. */
  riskOf(tool: string): Risk | "unknown" {
    const { server, name } = splitTool(tool);
    const risks = this.environments.map(
      (environment) => configuredRisk(serversOf(environment)[server], name) ?? "unknown",
    );
    return (
      (["destructive", "write", "unknown", "read"] as const).find((risk) => risks.includes(risk)) ?? "unknown"
    );
  }
}
