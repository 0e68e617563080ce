// Encrypts what is stored of sign-ins, under keys that are never in the database.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { parseJson, stringifyJson } from "../workflow/json-text.js";

export const KEY_VARIABLE = "THREADRUN_SECRET_KEY";

const SHORTEST_KEY = 32;
const [IV_BYTES, TAG_BYTES] = [12, 16];
const howToMake = 'Make one with "openssl rand -hex 32", and give every process the same.';

export interface Sealed {
  /** Tells which key it is under, and nothing of that key. */
  keyId: string;
  text: string;
}

interface Key {
  id: string;
  bytes: Buffer;
}

const derive = (secret: string, purpose: string, size: number): Buffer =>
  Buffer.from(hkdfSync("sha256", secret, "threadrun", purpose, size));

export const keysIn = (written = ""): string[] => written.split(/[\s,]+/).filter(Boolean);

/** The first key seals, and any of them opens. */
export class Keys {
  private readonly all: Key[];

  /** Throws if one is too short. Without any, nothing can be sealed or opened. */
  constructor(written: string | undefined) {
    const secrets = keysIn(written);
    if (secrets.some(({ length }) => length < SHORTEST_KEY))
      throw new Error(`${KEY_VARIABLE} has a key of under ${SHORTEST_KEY} characters. ${howToMake}`);
    this.all = secrets.map((secret) => ({
      id: derive(secret, "key id", 8).toString("hex"),
      bytes: derive(secret, "sign-ins", 32),
    }));
  }

  get ids(): string[] {
    return this.all.map(({ id }) => id);
  }

  /** Throws if there is none. */
  first(): Key {
    if (this.all[0]) return this.all[0];
    throw new Error(`${KEY_VARIABLE} is not set, and people's sign-ins are encrypted under it. ${howToMake}`);
  }

  /** It opens only for the same `owner`, so that it is of no use if copied to another person's record. */
  seal(value: unknown, owner: string): Sealed {
    const [{ id, bytes }, iv] = [this.first(), randomBytes(IV_BYTES)];
    const cipher = createCipheriv("aes-256-gcm", bytes, iv).setAAD(Buffer.from(owner));
    const body = Buffer.concat([cipher.update(stringifyJson(value)), cipher.final()]);
    return { keyId: id, text: Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64") };
  }

  /** Undefined if it is under another key, or was changed. */
  open<Value>(sealed: Sealed | undefined, owner: string): Value | undefined {
    const key = this.all.find(({ id }) => id === sealed?.keyId);
    if (!key || !sealed) return undefined;
    const bytes = Buffer.from(sealed.text, "base64");
    try {
      const decipher = createDecipheriv("aes-256-gcm", key.bytes, bytes.subarray(0, IV_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      const body = [decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()];
      return parseJson(Buffer.concat(body).toString()) as Value;
    } catch {
      return undefined;
    }
  }
}
