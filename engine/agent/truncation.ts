// Ollama and its like drop the start of a prompt that is too long, without a word. Only their count shows it.
import { stringifyJson } from "../workflow/json-text.js";
import { listingOf } from "./catalog.js";
import { type Request, send, type StepContext } from "./request.js";
import { tokensIn } from "./usage.js";

/** The size of one request, by our estimate and by the server's count. */
export interface Measure {
  estimated: number;
  counted: number;
}

/** No server holds less, and one that cuts keeps about half or more. */
const SMALLEST_CONTEXT = 2048;

/** Words that every tokenizer counts as at least one token each. */
const PADDING_WORDS = 200;
const PADDING = `${"pad ".repeat(PADDING_WORDS)}\n`;

/** A smaller difference is lost in the error of our estimate. */
export const differs = (estimated: number, last: Measure): boolean =>
  Math.abs(estimated - last.estimated) > PADDING_WORDS;

/** Our estimate can be far off, so this alone proves nothing. */
function looksShort({ tools = [] }: Request, { estimated, counted }: Measure, last?: Measure): boolean {
  if (estimated < SMALLEST_CONTEXT || counted < SMALLEST_CONTEXT / 2 || counted > 1.5 * estimated)
    return false;
  if (last && estimated >= last.estimated) {
    const expected = (estimated - last.estimated) * Math.min(1, last.counted / last.estimated);
    return differs(estimated, last) && counted - last.counted < expected / 2;
  }
  // Chat templates write tools in very different lengths.
  return counted < 0.75 * (estimated - tokensIn(tools.map((tool) => stringifyJson(tool)).join()));
}

/** Where the count looks short, the prompt is sent again with a longer start. A server that cuts counts no more. */
export async function isPromptCut(
  context: StepContext,
  request: Request,
  measure: Measure,
  last?: Measure,
): Promise<boolean> {
  const { model } = context;
  // Those who sell a model refuse a prompt that is too long.
  if (!model.baseUrl || listingOf(model) || !looksShort(request, measure, last)) return false;
  const first = request.prompt.find((message) => message.role === "user");
  const prompt = request.prompt.map((message) =>
    message === first
      ? {
          ...first,
          content: first.content.map((part) =>
            "text" in part ? { ...part, text: PADDING + part.text } : part,
          ),
        }
      : message,
  );
  const again = await send(context, { ...request, prompt, maxOutputTokens: 16 });
  if (again.kind !== "reply" || !again.inputTokens) return false;
  return again.inputTokens - measure.counted < PADDING_WORDS / 2;
}
