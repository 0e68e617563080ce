import { expect, test, vi } from "vitest";
import { probeModel } from "../../engine/agent/probe.js";
import { stepper } from "./setup.js";

const model = () => ({
  provider: "openai-compatible" as const,
  model: "any",
  baseUrl: "http://127.0.0.1:1/v1",
});

/** A server that answers 400 with whatever `objection` gives. Returns the requests that it got. */
function serve(objection: (body: any) => unknown) {
  const bodies: any[] = [];
  vi.stubGlobal("fetch", async (_url: string, init: any) => {
    bodies.push(JSON.parse(init.body));
    const refusal = objection(bodies.at(-1));
    if (refusal) return Response.json(refusal, { status: 400, statusText: "Bad Request" });
    const tool_calls = [{ index: 0, id: "a", function: { name: "report", arguments: "{}" } }];
    const choices = [{ delta: { content: "Fine.", tool_calls }, finish_reason: "stop" }];
    return new Response(`data: ${JSON.stringify({ choices })}\n\n`);
  });
  return bodies;
}

const mistral = (message: unknown) => ({ object: "error", message, type: "invalid_request_error" });
const replies = ({ messages }: any): any[] => messages.filter(({ role }: any) => role === "assistant");
const calls = (body: any): any[] => replies(body).flatMap(({ tool_calls = [] }) => tool_calls);
const roles = ({ messages }: any): string => messages.map(({ role }: any) => role).join();

// Another model ended the first task, and a person wrote as the second began.
const history = [
  { role: "user" as const, text: "First task." },
  {
    role: "assistant" as const,
    parts: [{ type: "tool" as const, id: "toolu_1", name: "finish_task", input: {} }],
  },
  { role: "tool" as const, replies: [{ id: "toolu_1", name: "finish_task", text: "Done." }] },
  { role: "user" as const, text: "Second task." },
  { role: "user" as const, text: "Be quick." },
];

const servers: Record<string, (body: any) => unknown> = {
  Mistral(body) {
    if (body.stream_options)
      return mistral({ detail: [{ loc: ["body", "stream_options", "include_usage"] }] });
    if (roles(body).includes("tool,user")) return mistral("Unexpected role 'user' after role 'tool'");
    const [{ id }] = calls(body);
    if (!/^[a-zA-Z0-9]{9}$/.test(id))
      return mistral(`Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    return body.messages[3].tool_call_id !== id && mistral("Unexpected tool call id");
  },
  "a chat template": (body) =>
    roles(body).includes("user,user") && {
      error: { message: "Conversation roles must alternate user/assistant/user/assistant/..." },
    },
  DeepSeek: (body) =>
    replies(body).some((reply) => !reply.reasoning_content) && {
      error: { message: "The `reasoning_content` in the thinking mode must be passed back to the API." },
    },
  Gemini: (body) =>
    calls(body).some((call) => !call.extra_content?.google.thought_signature) && [
      { error: { message: "Function call is missing a thought_signature in functionCall parts." } },
    ],
};

test.each(Object.entries(servers))(
  "%s is given what it asks for, and asks only once",
  async (_, objection) => {
    const bodies = serve(objection);
    const step = stepper(model());

    expect(await step({ history })).toMatchObject({ kind: "reply", shown: ["Fine."] });
    expect(JSON.stringify(bodies.at(-1))).toMatch(/First task.*Done.*Second task.*Be quick/);
    const accepted = bodies.splice(0).at(-1);
    await step({ history });
    expect(bodies).toEqual([accepted]);
  },
);

test("a server that refuses nothing gets the history as it is", async () => {
  const bodies = serve(() => undefined);

  await stepper(model())({ history });

  expect(bodies.map(roles)).toEqual(["system,user,assistant,tool,user,user"]);
  expect(calls(bodies[0])[0].id).toBe("toolu_1");
});

test("a refusal that lasts is reported in the server's words", async () => {
  const bodies = serve(() => mistral("Unexpected role 'user' after role 'tool'"));

  expect(await stepper(model())({ history })).toMatchObject({
    isLasting: true,
    message: expect.stringContaining("after role 'tool'"),
  });
  expect(bodies).toHaveLength(2);
});

test("nothing is learnt from a refusal that only quotes the request", async () => {
  const step = stepper(model());
  serve((body) => ({ error: { message: `This is malformed: ${JSON.stringify(body)}` } }));
  await step();

  const bodies = serve(() => undefined);
  await step();

  expect(bodies).toMatchObject([{ stream_options: { include_usage: true } }]);
});

test("a prompt that is too long is recognised in any shape of error", async () => {
  serve(() => mistral("Prompt contains 40000 tokens, too large for model with 32768 maximum context length"));

  expect(await stepper(model())()).toMatchObject({ kind: "context_limit" });
});

test("doctor's probe passes a model that has another name for the output limit", async () => {
  const message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
  const bodies = serve((body) => body.max_tokens && { error: { message } });

  expect(await probeModel("default", model(), [])).toBeUndefined();
  expect(bodies.at(-1).max_completion_tokens).toBe(2000);
});
