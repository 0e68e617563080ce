import { createHash } from "node:crypto";

// The strictest of the providers' rules, so that a history can move between models.
const VALID_NAME = /^[a-zA-Z_][\w-]{0,63}$/;

/** A tool's name as the provider sees it. MCP allows more, such as dots; the digest keeps such names apart. */
export function wireName(name: string): string {
  if (VALID_NAME.test(name)) return name;
  const readable = name.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z_])/, "_");
  return `${readable.slice(0, 55)}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}
