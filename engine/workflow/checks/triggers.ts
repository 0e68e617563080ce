import type { Fault } from "../document.js";
import { isRequired } from "../fields/fields.js";
import { answersAnywhere, answersMentions, listsChannel } from "../triggers.js";
import type { Workflow } from "../types.js";
import type { CheckOptions } from "./configured.js";

export function* checkTriggers(workflow: Workflow, { workflows }: CheckOptions): Generator<Fault> {
  if (!answersMentions(workflow)) return;
  if (workflow.audience !== "channel")
    yield {
      path: ["triggers"],
      message:
        'A mention is answered in its own thread, which the whole channel can read. Add "audience: channel".',
    };
  for (const [name, field] of Object.entries(workflow.inputs)) {
    if (isRequired(field))
      yield {
        path: ["inputs", name],
        message: `A mention gives no inputs, so "${name}" cannot be required. Give it a default, or add "optional: true".`,
      };
  }
  const others = [...(typeof workflows === "object" ? workflows.values() : [])].filter(
    ({ name }) => name.toLowerCase() !== workflow.name.toLowerCase(),
  );
  for (const [index, { mention }] of (workflow.triggers ?? []).entries()) {
    if (!mention) continue;
    for (const channel of mention.channels ?? [undefined]) {
      const rival = others.find((other) => (channel ? listsChannel(other, channel) : answersAnywhere(other)));
      if (rival)
        yield {
          path: ["triggers", index],
          message: `"${rival.name}" also answers mentions in ${channel ?? "every channel"}, and a channel can have only one such workflow. Give each its own channels.`,
        };
    }
  }
}
