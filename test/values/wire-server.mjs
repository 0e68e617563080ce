// An MCP server that writes its JSON by hand and records its lines, since the SDK's own would round numbers.
// Usage: wire-server.mjs RECORD [json|sse|newer]. The first two serve HTTP and print the port; newer is 2026 stdio.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const [record, format] = process.argv.slice(2);
const ID = "1873402219984461827";
const row = `{"id":${ID},"balance":12345678901234567.89,"far":1e400,"note":"é ${ID}"}`;
const id = `{"type":"integer","maximum":${ID}}`;
const tools = `[
  {"name":"find","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
  {"name":"ask","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},
  {"name":"die","inputSchema":{"type":"object"},"annotations":{"destructiveHint":false}},
  {"name":"save","inputSchema":{"type":"object","properties":{"id":${id}}},"annotations":{"destructiveHint":false}}
]`.replaceAll("\n", "");
const question = `{"message":"Which row?","requestedSchema":{"type":"object","properties":{"row":{"type":"integer","default":${ID}}}}}`;
const isNewer = format === "newer";
const complete = '{"resultType":"complete","ttlMs":0,"cacheScope":"private",';
let asking;

function answerTo(line) {
  appendFileSync(record, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  const result = (json, to = id) =>
    `{"jsonrpc":"2.0","id":${JSON.stringify(to)},"result":${isNewer && !json.includes("resultType") ? json.replace("{", complete) : json}}`;
  if (id === undefined) return undefined;
  if (method === undefined) return result('{"content":[]}', asking);
  if (method === "initialize")
    return result(
      '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"wire","version":"1"}}',
    );
  if (method === "server/discover" && isNewer)
    return result('{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}');
  if (method === "tools/list") return result(`{"tools":${tools}}`);
  if (method !== "tools/call")
    return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } });
  if (params.name === "save" || params.inputResponses) return result('{"content":[]}');
  if (params.name === "die") process.exit(1);
  if (params.name === "find") {
    const content = '[{"type":"text","text":"","annotations":{"priority":0.90000000000000002}}]';
    return result(`{"content":${content},"structuredContent":${row}}`);
  }
  if (isNewer)
    return result(
      `{"resultType":"input_required","inputRequests":{"row":{"method":"elicitation/create","params":${question}}}}`,
    );
  asking = id;
  return `{"jsonrpc":"2.0","id":"question","method":"elicitation/create","params":${question}}`;
}

/** In two pieces, parted within a number. */
function write(stream, message, then) {
  const middle = message.indexOf(ID) + 9;
  stream.write(message.slice(0, middle));
  setTimeout(() => (stream.write(message.slice(middle)), then?.()), 10);
}

if (format && !isNewer) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const answer = answerTo(await text(request));
    if (!answer) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": format === "sse" ? "text/event-stream" : "application/json" });
    write(response, format === "sse" ? `data: ${answer}\r\n\r\n` : answer, () => response.end());
  }).listen(0, "127.0.0.1", () => console.log(server.address().port));
  process.stdin.on("end", () => process.exit()).resume();
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    const answer = answerTo(line);
    if (answer) await new Promise((sent) => write(process.stdout, `${answer}\n`, sent));
  }
}
