// A design session is a run of this workflow, so it is as durable, private and limited as any other.
import { z } from "zod";
import { keyOf } from "../library/records.js";
import type { Published } from "../ports.js";
import { holdersOf } from "../rules/people.js";
import type { Call, RunState } from "../rules/state.js";
import type { Binding } from "../workflow/types.js";

export const DESIGN_SERVER = "threadrun";

/** The space keeps it apart from every name that a file or a draft can have. */
export const DESIGN_WORKFLOW = "design session";

export const isDesignSession = (state: RunState): boolean => state.workflow.name === DESIGN_WORKFLOW;

/** The name of the workflow that a design session works on. */
export const subjectOf = (state: RunState): string => state.inputs.workflow as string;

/** A workflow has one design session at a time, which all developers share. */
export const lockOf = (workflow: string): string => `${DESIGN_WORKFLOW}/${keyOf(workflow)}`;

/** What saving a draft returns, to the model and to the thread. */
export const savedSchema = z.object({
  check: z.literal("passed"),
  difference: z.object({ text: z.string(), added: z.number(), removed: z.number() }),
  exposure: z.array(z.string()),
  warnings: z.array(z.string()),
});
export type Saved = z.infer<typeof savedSchema>;

const reads = ["read_reference", "list_tools", "read_draft"];
const writes = ["write_draft", "edit_draft"];
const qualified = (tool: string): string => `${DESIGN_SERVER}.${tool}`;

export const isDraftWrite = (state: RunState, call: Call): boolean =>
  isDesignSession(state) && writes.map(qualified).includes(call.tool);

const prompt = `You design the Threadrun workflow "\${{ inputs.workflow }}" together with the developers in this thread.
You can only read and write its draft. You cannot run, test or publish it, or call the tools that it uses.

- Begin with read_reference and read_draft. Call list_tools before you use a server, and use only tools, arguments, groups and models that exist.
- Save a new draft with write_draft, and small changes with edit_draft. If the check refuses it, fix every problem and save again.
- Put a person's approval before every tool that is not a read, unless a developer says otherwise. Prefer a call task to an agent when the arguments are known.
- Ask when you lack a fact, such as who approves. Never invent a person or a group.
- The thread shows each saved change with its difference and graph, so do not repeat the YAML. Say in a few sentences what changed and what is left to decide.

The request:
\${{ inputs.request }}`;

const tools: Binding[] = [...reads, ...writes].map((tool) => ({
  tool: qualified(tool),
  approval: { kind: "none" },
}));

export const designSession: Published = {
  version: 1,
  workflow: {
    name: DESIGN_WORKFLOW,
    description: "An agent writes a workflow's draft with its developers.",
    tags: ["design"],
    audience: "participants",
    initiators: holdersOf("developer"),
    participants: holdersOf("developer"),
    lock: `${DESIGN_WORKFLOW}/\${{ inputs.workflow.lowerAscii() }}`,
    knowledge: [],
    limits: { modelTurns: 30, toolCalls: 60 },
    schedules: [],
    inputs: {
      workflow: { type: "string", title: "Workflow" },
      request: { type: "string", title: "Request" },
    },
    agents: {},
    tasks: [
      {
        id: "design",
        title: "Write the draft",
        kind: "agent",
        needs: [],
        after: [],
        retries: 0,
        prompt,
        tools,
        interactive: true,
      },
    ],
    finally: [],
  },
};
