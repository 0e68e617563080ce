// The web addresses in a call's arguments. A tool may read one more loosely than a browser does, so this errs towards finding one.
import { parse } from "tldts";
import { stringsIn } from "../../workflow/json.js";
import type { JsonObject } from "../../workflow/types.js";

export interface Address {
  text: string;
  /** Unset if programs could disagree on it, as with `https://one.example\@other.example`. */
  host?: string;
}

const SCHEME = String.raw`(?:(?:https?|wss?|ftps?):[/\\]*|(?:git|ssh|sftp)://)`;
const AUTHORITY = String.raw`([^\s/?#"'<>]+)`;
const startsWithScheme = new RegExp(String.raw`^(?:${SCHEME}|//)([^/?#]+)`, "i");
const withScheme = new RegExp(String.raw`\b${SCHEME}${AUTHORITY}`, "gi");
/** As in `example.com/page`. The bound is that of a host name, and keeps the search linear. */
const withoutScheme = /(?<![\p{L}\p{N}_./@-])([\p{L}\p{N}_.@-]{4,300}(?::\d+)?)(?=[/?])/gu;
const network = /^\s*(\d+\.){3}\d+\/\d\d?(?!\S)/;
/** Labels such as `app.kubernetes.io/name` begin with these, and no stranger listens there. */
const labelPrefix = /(^|\.)(kubernetes|k8s)\.io$/;
/** Names of container images begin with these, whose users cannot see what was asked of them. */
const imageRegistry = /^(ghcr\.io|docker\.io|mcr\.microsoft\.com|public\.ecr\.aws)$/;
const punctuation = /[.,;:!?)\]]{1,5}$/;

/** What an argument's name says that it holds. */
interface Purpose {
  isUrl: boolean;
  /** It is an address even if it is only a host. */
  isHost: boolean;
  isLabel: boolean;
}

function purposeOf(name: string): Purpose {
  // "security" and "during" hold "uri" too.
  const isUrl = /url|uri(?!ty|ng)|href|link|website/i.test(name);
  const isHost = isUrl || /host|domain|endpoint/i.test(name);
  return { isUrl, isHost, isLabel: !isHost && /label|selector|annotation/i.test(name) };
}

const hostnameOf = (authority: string): string | undefined => URL.parse(`http://${authority}`)?.hostname;

const hostOf = (authority: string): string | undefined =>
  /[@\\\s]/.test(authority) ? undefined : hostnameOf(authority);

/** `package.json/x`, `2027/01` and `web-07` are no hosts on the web. */
function isOnTheWeb(authority: string): boolean {
  if ([labelPrefix, imageRegistry].some((start) => start.test(hostOf(authority) ?? ""))) return false;
  const { isIcann, domain } = parse(`http://${authority}`);
  return Boolean(isIcann && domain) || /^(\d+\.){3}\d+(:\d+)?$/.test(authority);
}

/** Without `://`, a scheme may be a part of a name, as in `job:http:rate5m` or `http:8080`, and `//` a comment. */
function leadsOut([start, authority = ""]: RegExpExecArray): boolean {
  if (/^\w+:[/\\]/.test(start) || authority.includes("@")) return true;
  const host = hostnameOf(authority);
  if (host === undefined) return /^[^\s{]*[.%]/.test(authority);
  return /[.[]/.test(host) && !/^0\.[\d.]+$/.test(host);
}

/** The host of a text that is an address from its very start. */
function authorityOf(whole: string, { isUrl, isHost, isLabel }: Purpose): string | undefined {
  const found = startsWithScheme.exec(whole);
  if (found) return isHost || leadsOut(found) ? found[1] : undefined;
  const [, bare = "", next] = /^([^\s/?#]+)(?:$|([/?])|#)/.exec(whole) ?? [];
  if (isUrl && next && /\w\.[a-z]+(:\d+)?$/i.test(bare)) return bare;
  return (isHost || (next && !isLabel)) && isOnTheWeb(bare) ? bare : undefined;
}

function* addressesInText(written: string, purpose: Purpose): Generator<Address> {
  // What reads an address drops these, wherever they stand.
  const whole = written.replace(/[\t\r\n]/g, "").replace(/^[\s\p{Cc}]+/u, "");
  const authority = network.test(written) && !purpose.isUrl ? undefined : authorityOf(whole, purpose);
  // The whole of it counts, since a tool may well send what follows a space.
  if (authority !== undefined) yield { text: whole.trimEnd(), host: hostOf(authority) };

  for (const [word] of written.matchAll(/[^\s"'<>]+/g)) {
    const text = word.replace(punctuation, "");
    const bareOnes =
      purpose.isLabel || network.test(text)
        ? []
        : [...text.matchAll(withoutScheme)].filter(([, host = ""]) => isOnTheWeb(host));
    for (const { index, 1: found = "" } of [...[...text.matchAll(withScheme)].filter(leadsOut), ...bareOnes])
      yield { text: text.slice(index), host: hostOf(found) };
  }
}

export function* addressesIn(args: JsonObject): Generator<Address> {
  for (const { text, path } of stringsIn(args))
    yield* addressesInText(text, purposeOf(String(path.findLast((key) => typeof key === "string"))));
}
