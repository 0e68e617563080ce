// An agent's input and output as the protocol's stream of messages.
import { Writable } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import type { Child } from "../child.js";

/** A line that is no message, such as a banner or a call to sign in, goes to `onStray`. */
export function streamOf({ stdin, stdout }: Child, onStray: (text: string) => void): Stream {
  async function* messages(): AsyncGenerator<Uint8Array> {
    // The first character of the line that is being read, which may come in many chunks.
    let first: string | undefined;
    for await (const chunk of stdout.setEncoding("utf8") as AsyncIterable<string>)
      for (const piece of chunk.split(/(?<=\n)/)) {
        first ??= /\S/.exec(piece)?.[0];
        if (first === "{") yield Buffer.from(piece);
        else onStray(piece);
        if (piece.endsWith("\n")) first = undefined;
      }
  }
  return ndJsonStream(Writable.toWeb(stdin), ReadableStream.from(messages()));
}
