import { readableCondition } from "../engine/workflow/cel-words.js";
import { code, visible } from "./text.js";

/** In mrkdwn: in words where they are exact, else as it was written. As code either way, since it holds values. */
export const conditionText = (condition: string, max?: number): string =>
  code(visible(readableCondition(condition)), max);
