// How each kind of sender proves that a request is its own. All of them sign the body's bytes.
import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { Scheme } from "../../engine/config.js";
import { isObject } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";

export type Headers = Record<string, string>;

interface Verifier {
  /** The header that holds the proof. */
  header: string;
  /** What a 401 says to send. */
  fix: string;
  /** The proofs in that header, of which one must be right. */
  offered(value: string): string[];
  /** Undefined if no proof can be right. */
  expected(secret: string, body: Buffer, headers: Headers): string | undefined;
  /** The delivery's id, where the proof covers one. */
  signedId?(headers: Headers, event: Json): Json | undefined;
}

/** How far a Standard Webhooks timestamp may be from our clock, in seconds. */
const TOLERANCE = 300;

const hexMac = (secret: string, body: Buffer): string =>
  createHmac("sha256", secret).update(body).digest("hex");

export const verifiers: Record<Scheme, Verifier> = {
  bearer: {
    header: "authorization",
    fix: 'Send "Authorization: Bearer SECRET"',
    offered: (value) => /^Bearer +(.+)$/i.exec(value)?.slice(1) ?? [],
    expected: (secret) => secret,
  },
  github: {
    header: "x-hub-signature-256",
    fix: "Send X-Hub-Signature-256",
    offered: (value) => [value],
    expected: (secret, body) => `sha256=${hexMac(secret, body)}`,
  },
  pagerduty: {
    header: "x-pagerduty-signature",
    fix: "Send X-PagerDuty-Signature",
    offered: (value) => value.split(/\s*,\s*/),
    expected: (secret, body) => `v1=${hexMac(secret, body)}`,
    signedId: (_, body) => (isObject(body) && isObject(body.event) ? body.event.id : undefined),
  },
  standard: {
    header: "webhook-signature",
    fix: "Send webhook-id, a webhook-timestamp within 5 minutes of now, and webhook-signature",
    offered: (value) => value.split(" "),
    expected(secret, body, { "webhook-id": id, "webhook-timestamp": time }) {
      const isRecent = Math.abs(Date.now() / 1000 - Number(time)) <= TOLERANCE;
      if (!id || !isRecent) return undefined;
      const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
      return `v1,${createHmac("sha256", key).update(`${id}.${time}.`).update(body).digest("base64")}`;
    },
    signedId: (headers) => headers["webhook-id"],
  },
};

// Digests have one length, so comparing them takes the same time whatever was sent.
const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();

export function isGenuine(verifier: Verifier, secret: string, body: Buffer, headers: Headers): boolean {
  const expected = secret && verifier.expected(secret, body, headers);
  if (!expected) return false;
  const digest = digestOf(expected);
  return verifier
    .offered(headers[verifier.header] ?? "")
    .some((one) => timingSafeEqual(digestOf(one), digest));
}
