import { designServer, type Studio } from "../../engine/design/server.js";
import { DESIGN_SERVER } from "../../engine/design/workflow.js";
import type { Workflow } from "../../engine/workflow/types.js";
import { graphOf } from "../../views/details/graph.js";
import { drawGraph } from "../details/picture.js";
import type { HomeSections } from "../home/draw.js";
import type { Listeners } from "../listeners.js";
import { listenForEdits } from "./editing.js";
import { listenForLists, authorsSection } from "./home.js";
import { listenForTestRuns } from "./test-runs.js";
import { listenForVersions } from "./versions.js";

const draw = (workflow: Workflow): Promise<Buffer> => drawGraph(graphOf(workflow));

/** Gives what App Home's Workflows tab shows to authors. */
export function listenForAuthoring(
  listeners: Listeners,
  options: Pick<Studio, "tools" | "blobs" | "reference">,
): HomeSections["workflows"] {
  const { engine, drafts, readScripts: scripts } = listeners.services;
  options.tools.register(DESIGN_SERVER, () => designServer({ ...options, engine, drafts, draw }));
  listenForEdits(listeners);
  listenForVersions(listeners);
  listenForTestRuns(listeners, options.tools, scripts);
  listenForLists(listeners, scripts);
  return authorsSection(drafts.library, scripts);
}
