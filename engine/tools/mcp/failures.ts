// What an error says about a call: above all, whether the tool may have run.
import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { neverConnected, REFUSALS } from "../outcomes.js";
import { ANSWER_LOST } from "./http-transports.js";
import type { Address } from "./transports.js";

/** What servers that relay calls answer when their own wait ran out. */
const RELAYED_TIMEOUT = -32_001;

function rootOf(error: unknown): NodeJS.ErrnoException {
  if (!(error instanceof Error)) return new Error(String(error));
  const cause = error.cause ?? (error instanceof SdkError && (error.data as ErrorOptions | undefined)?.cause);
  return cause instanceof Error ? rootOf(cause) : error;
}

const answered = (status: number): string => `it answered HTTP ${status}`;

export function causeOf(error: unknown): string {
  if (error instanceof SdkHttpError) return answered(error.status);
  const { code, message } = rootOf(error);
  if (code === "ENOENT") return "its command or working folder was not found";
  return message || (code ?? "no reason was given");
}

export function isCertainlyUnsent(error: unknown): boolean {
  if (error instanceof SdkHttpError) return REFUSALS.has(error.status) || isSessionRefused(error);
  return neverConnected(rootOf(error));
}

export const isRateLimit = (error: unknown): boolean => error instanceof SdkHttpError && error.status === 429;

/** The protocol prescribes 404 for a session that the server no longer knows; many answer 400. */
export const isSessionRefused = (error: unknown): boolean =>
  error instanceof SdkHttpError && (error.status === 404 || error.status === 400);

/** A server on the older transport takes no POST at its url. */
export const mayBeSse = (error: unknown): boolean =>
  error instanceof SdkHttpError && [400, 404, 405].includes(error.status);

export const isAnswer = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.code !== ANSWER_LOST && error.code !== RELAYED_TIMEOUT;

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

export const isOversized = (error: unknown): boolean =>
  /exceeded max(imum)? size/.test(rootOf(error).message);

export function unreachable(name: string, address: Address, cause: string, lastLines: string[] = []): string {
  if (cause === answered(401)) {
    return (
      `The MCP server "${name}" wants a sign-in: ${cause}. In its entry under mcpServers in threadrun.yml, ` +
      "set auth: person or auth: shared, or give it a valid token under headers."
    );
  }
  const settings =
    "url" in address ? "that it is running, and its url and headers" : "its command, args and env";
  // A stack trace says less than the line above it.
  const output = lastLines.filter((line) => !line.startsWith("at ")).join("\n");
  // A thread shows only the start of this, so the server's own words come before the advice.
  return (
    `The MCP server "${name}" cannot be reached: ${cause.replace(/\.$/, "")}. ` +
    (output && `Its last output was:\n${output}\n`) +
    `Check ${settings} under mcpServers in threadrun.yml; \`threadrun doctor\` tries it.`
  );
}
