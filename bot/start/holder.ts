import type { Refusal } from "../../engine/rules/commands.js";
import { runButton } from "../../views/actions.js";
import { actions, link, paragraph, section } from "../../views/text.js";
import type { Outcome } from "../reply.js";

/** A refusal by a lock leads to the run that holds it. Details is for a reader outside its channel, such as an admin. */
export function withWayToHolder(refusal: Refusal): Outcome {
  const { message, thread, run } = refusal;
  const way = thread
    ? section(link(thread, "Open that run"))
    : run && actions([runButton("details", { run })]);
  return way ? { ...refusal, blocks: [paragraph(message), way] } : refusal;
}
