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
/** An argument of such a name is an address even if it is only a host. */
const addressName = /url|uri|href|link|host|domain|endpoint|website/i;
const networks = /(?<!\S)(\d+\.){3}\d+\/\d\d?(?!\S)/g;
const punctuation = /[.,;:!?)\]]{1,5}$/;

function hostOf(authority: string): string | undefined {
  const url = `http://${authority}`;
  return !/[@\\\s]/.test(authority) && URL.canParse(url) ? new URL(url).hostname : undefined;
}

/** `package.json/x`, `2027/01` and `web-07` are no hosts on the web. */
function isOnTheWeb(authority: string): boolean {
  const { isIcann, domain } = parse(`http://${authority}`);
  return Boolean(isIcann && domain) || /^(\d+\.){3}\d+(:\d+)?$/.test(authority);
}

function* addressesInText(written: string, name: string): Generator<Address> {
  // What reads an address drops these, wherever they stand.
  const whole = written.replace(/[\t\r\n]/g, "").replace(/^[\s\p{Cc}]+/u, "");
  const bare = /^[^\s/?#]+(?=$|[/?#])/.exec(whole)?.[0] ?? "";
  const isBare = (addressName.test(name) || /^[^\s/?#]+[/?]/.test(whole)) && isOnTheWeb(bare);
  // The whole of it counts, since a tool may well send what follows a space.
  const authority = startsWithScheme.exec(whole)?.[1] ?? (isBare ? bare : undefined);
  if (authority !== undefined) yield { text: whole.trimEnd(), host: hostOf(authority) };

  for (const [word] of written.matchAll(/[^\s"'<>]+/g)) {
    const text = word.replace(punctuation, "");
    const bareOnes = [...text.matchAll(withoutScheme)].filter(([, host = ""]) => isOnTheWeb(host));
    for (const { index, 1: found = "" } of [...text.matchAll(withScheme), ...bareOnes])
      yield { text: text.slice(index), host: hostOf(found) };
  }
}

export function* addressesIn(args: JsonObject): Generator<Address> {
  for (const { text, path } of stringsIn(args))
    yield* addressesInText(
      text.replace(networks, " "),
      String(path.findLast((key) => typeof key === "string")),
    );
}
