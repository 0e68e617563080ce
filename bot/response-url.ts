import { stringifyJson } from "../engine/workflow/json-text.js";

/** Sends to the response URL of a command or a click. It needs no token and spends no method's rate limit. */
export async function respond(
  url: string,
  message: { replace_original: boolean; [field: string]: unknown },
): Promise<void> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: stringifyJson(message),
    // The message goes where Slack's payload said, and nowhere else.
    redirect: "error",
    signal: AbortSignal.timeout(8000),
  });
  const answer = await response.text();
  if (!response.ok || /"ok":\s*false/.test(answer))
    throw new Error(`The response URL answered ${response.status}: ${answer.slice(0, 100)}`);
}
