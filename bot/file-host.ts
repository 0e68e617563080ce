// Slack's file host, where the bytes of a file go and come from. It is no part of the Web API.
import type { SlackSettings } from "./slack.js";

const TIMEOUT_MS = 300_000;
const MAX_REDIRECTS = 3;

/** Trying again would not help. */
export class UnusableFileError extends Error {}

const signInPage =
  "Slack sent a sign-in page in place of the file. An admin needs to check that the app has the files:read scope.";

const withTimeout = (signal: AbortSignal): AbortSignal =>
  AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);

/** `url` is from `files.getUploadURLExternal`. */
export async function putFile(
  url: string,
  body: AsyncIterable<Uint8Array> | Uint8Array,
  length: number,
  signal: AbortSignal,
): Promise<void> {
  // For bytes, fetch adds the length itself, and undici refuses a header that has it twice.
  const stated = body instanceof Uint8Array ? undefined : { "content-length": String(length) };
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/octet-stream", ...stated },
    body,
    duplex: "half",
    // Following a redirect would need a copy of the whole body.
    redirect: "error",
    signal: withTimeout(signal),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`Slack's file host answered an upload with HTTP ${response.status}.`);
}

/** The bytes of a file, checked against what Slack has said of it. */
export async function getFile(
  settings: SlackSettings,
  { url, size, mimeType }: { url?: string; size: number; mimeType: string },
  signal: AbortSignal,
): Promise<AsyncIterable<Uint8Array>> {
  const response = await open(settings, url, withTimeout(signal));
  if (response.headers.get("content-type")?.startsWith("text/html") && !mimeType.startsWith("text/html")) {
    await response.body?.cancel();
    throw new UnusableFileError(signInPage);
  }
  return ofSize(response.body ?? [], size);
}

async function open(
  { apiUrl, botToken }: SlackSettings,
  start: string | undefined,
  signal: AbortSignal,
): Promise<Response> {
  let address = start ?? "";
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!isFileHost(address, apiUrl)) {
      throw new UnusableFileError(
        redirects > 0 ? signInPage : "It is kept outside Slack. Download it, and attach the file itself.",
      );
    }
    const response = await fetch(address, {
      headers: { authorization: `Bearer ${botToken}` },
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (location) address = new URL(location, address).href;
    else if (response.status >= 500 || response.status === 429)
      throw new Error(`Slack's file host answered with HTTP ${response.status}.`);
    else
      throw new UnusableFileError(`Slack would not give it out (HTTP ${response.status}). Attach it again.`);
  }
  throw new UnusableFileError(signInPage);
}

/** The bot's token goes with a download, so only Slack's own hosts are asked. */
export function isFileHost(address: string, apiUrl: string | undefined): boolean {
  if (!URL.canParse(address)) return false;
  const { origin } = new URL(address);
  return (
    /^https:\/\/files(-origin|-pri)?\.slack(-gov)?\.com$/.test(origin) ||
    (apiUrl !== undefined && origin === new URL(apiUrl).origin)
  );
}

/** Fails within the stream, so that the store keeps nothing of a wrong body. */
async function* ofSize(
  body: AsyncIterable<Uint8Array> | Uint8Array[],
  size: number,
): AsyncGenerator<Uint8Array> {
  let received = 0;
  for await (const chunk of body) {
    received += chunk.length;
    if (received > size) break;
    yield chunk;
  }
  if (received !== size)
    throw new UnusableFileError(
      `What Slack sent is not the ${size} bytes that it announced. Attach it again.`,
    );
}
