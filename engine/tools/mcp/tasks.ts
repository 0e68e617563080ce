// A tool that runs only as a task: its call gives an id, and a second request waits for the result.
import type {
  CallToolRequestParams,
  CallToolResult,
  Client,
  RequestOptions,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import { causeOf, isTimeout } from "./failures.js";

const anyResult = z.looseObject({ content: z.array(z.unknown()).default([]) });
const started = anyResult.extend({ task: z.looseObject({ taskId: z.string() }).optional() });

export async function callAsTask(
  client: Client,
  params: CallToolRequestParams,
  options: RequestOptions & { timeout: number },
): Promise<CallToolResult> {
  const deadline = performance.now() + options.timeout;
  const first = await client.request(
    { method: "tools/call", params: { ...params, task: {} } },
    started,
    options,
  );
  if (!first.task) return first as CallToolResult;
  const ofTask = { taskId: first.task.taskId };
  try {
    const rest = { ...options, timeout: Math.max(1, deadline - performance.now()) };
    return (await client.request(
      { method: "tasks/result", params: ofTask },
      anyResult,
      rest,
    )) as CallToolResult;
  } catch (error) {
    client.request({ method: "tasks/cancel", params: ofTask }, anyResult).catch(() => {});
    // The task has begun, so no refusal of this request may read as "not sent" or "failed".
    throw isTimeout(error) ? error : new Error(`its result could not be fetched (${causeOf(error)})`);
  }
}
