import type { StepOrder } from "../ports.js";
import { textIn } from "../rules/lookup.js";
import type { Part } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import { parseJson } from "../workflow/json-text.js";
import { isShallow, MOST_LEVELS } from "../workflow/json.js";
import type { Json } from "../workflow/types.js";
import { wireName } from "./names.js";

function parseInput(text: string): Json {
  try {
    const input = parseJson(text.trim() || "{}") as Json;
    return isShallow(input, MOST_LEVELS) ? input : text;
  } catch {
    return text;
  }
}

/** Turns what the model wrote into what the run understands: our tool names, and parsed arguments. */
export function decode(parts: Part[], { offers }: StepOrder, finishReason: string): Part[] {
  return parts.map((part, index) => {
    if (part.type !== "tool") return part;
    const name = offers.find((offer) => wireName(offer.name) === part.name)?.name ?? part.name;
    // Arguments cut off by the output limit can still look complete, and must not be acted on.
    const isCutOff = finishReason === "length" && index === parts.length - 1;
    return { ...part, name, input: isCutOff ? part.input : parseInput(part.input as string) };
  });
}

/** A provider may split one text into many parts, and a secret with it. */
function joinTexts(parts: Part[]): Part[] {
  const first = parts.find((part) => part.type === "text");
  const text = textIn(parts.filter(({ type }) => type === "text"));
  return parts.flatMap((part) => (part === first ? [{ ...part, text }] : part.type === "text" ? [] : [part]));
}

export function withoutSecrets(parts: Part[], redactor: Redactor): Part[] {
  return joinTexts(parts).flatMap((part): Part[] => {
    if (part.type === "tool") {
      return [{ ...part, name: redactor.text(part.name), input: redactor.json(part.input) }];
    }
    const text = redactor.text(part.text);
    // A signature does not hold for changed text. OpenRouter's holds the text once more.
    const { meta, ...unsigned } = part;
    if (text !== part.text || (meta && redactor.json(meta) !== meta)) return [{ ...unsigned, text }];
    return text || meta ? [part] : [];
  });
}
