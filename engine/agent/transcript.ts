import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import type { Part } from "../rules/state.js";
import { unmarkText } from "../workflow/json-text.js";
import type { JsonObject } from "../workflow/types.js";
import { hidingThinking } from "./thinking.js";

type Prose = Extract<Part, { text: string }>;

/** Gathers a stream into parts, and shows what is meant for people as it comes. */
export class Transcript {
  readonly parts: Part[] = [];
  finish?: { finishReason: LanguageModelV3FinishReason; usage: LanguageModelV3Usage };
  private readonly open = new Map<string, Prose>();
  private readonly show: (piece: string) => void;
  private lastShown?: Prose;

  constructor(
    private readonly hasNotes = false,
    onText: (piece: string) => void = () => {},
  ) {
    this.show = hidingThinking(onText);
  }

  take(chunk: LanguageModelV3StreamPart): void {
    if (chunk.type === "error") throw chunk.error;
    if (chunk.type === "finish") this.finish = chunk;
    if (chunk.type === "tool-call") {
      const { toolCallId: id, toolName: name, input, providerMetadata: meta } = chunk;
      this.parts.push({
        type: "tool",
        id,
        name,
        input: unmarkText(input),
        ...(meta && { meta: meta as JsonObject }),
      });
    }
    const type = chunk.type.split("-")[0];
    if ((type !== "text" && type !== "reasoning") || !("id" in chunk)) return;
    const key = `${type} ${chunk.id}`;
    const part = this.open.get(key) ?? { type, text: "" };
    if (!this.open.has(key)) this.parts.push(part);
    if (chunk.type.endsWith("-end")) this.open.delete(key);
    else this.open.set(key, part);
    if ("providerMetadata" in chunk && chunk.providerMetadata)
      part.meta = chunk.providerMetadata as JsonObject;
    if ("delta" in chunk && chunk.delta) this.write(part, chunk.delta);
  }

  private write(part: Prose, piece: string): void {
    part.text += piece;
    if (part.type === "reasoning") {
      if (!this.hasNotes) return;
      part.isNote = true;
    }
    const startsParagraph = part !== this.lastShown && (part.isNote || this.lastShown?.isNote);
    this.lastShown = part;
    this.show(startsParagraph ? `\n\n${piece}` : piece);
  }
}
