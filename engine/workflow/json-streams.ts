// Marks the long numbers in a stream of JSON before a library parses it. See json-text.ts.

const LINE_ENDS = [0x0a, 0x0d];

/**
 * Takes chunks of bytes and gives back whole lines, each passed through `change`. Without a chunk it gives
 * the rest. A line of more than `most` bytes is handed on as it is, for the reader to refuse.
 */
export function lineChanger(
  change: (line: string) => string,
  most = Infinity,
): (chunk?: Uint8Array) => Buffer {
  let pending: Uint8Array[] = [];
  let size = 0;
  return (chunk) => {
    const bytes = chunk ? Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length) : Buffer.alloc(0);
    const end = Math.max(...LINE_ENDS.map((byte) => bytes.lastIndexOf(byte))) + 1;
    if (chunk && end === 0) {
      pending.push(bytes);
      size += bytes.length;
      return Buffer.concat(size > most ? pending.splice(0) : []);
    }
    const lines = Buffer.concat([...pending, bytes.subarray(0, end)]).toString();
    pending = [bytes.subarray(end)];
    size = bytes.length - end;
    return Buffer.from(lines.replace(/[^\r\n]+/g, change));
  };
}

/** The same answer, with `change` applied to each line of its JSON, or of its events' data. */
export function withChangedLines(
  response: Response,
  change: (line: string) => string,
  pause?: () => Promise<void> | undefined,
): Response {
  const { ok, body, status, statusText, headers, url } = response;
  if (!ok || !body) return response;
  const isPlainJson = /^\s*application\/json/i.test(headers.get("content-type") ?? "");
  const next = lineChanger((line) => (isPlainJson || line.startsWith("data:") ? change(line) : line));
  const lines = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, out): Promise<void> | undefined {
      out.enqueue(next(chunk));
      return pause?.();
    },
    flush: (out) => out.enqueue(next()),
  });
  const changed = new Response(body.pipeThrough(lines), { status, statusText, headers: [...headers] });
  return Object.defineProperty(changed, "url", { value: url });
}
