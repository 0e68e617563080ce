// What kind of failure a provider's error is, and what to tell people about it.
import { InvalidArgumentError } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import { type Complaint, complaintOf } from "./complaint.js";
import { CredentialsError } from "./providers/client.js";

export interface Failure {
  message: string;
  /** Trying again cannot help until someone changes something. */
  isLasting?: boolean;
  /** The provider is overloaded, down or limiting us, which passes by itself. */
  isBusy?: boolean;
  /** It answered 429. */
  isRateLimited?: boolean;
  /** In ms. */
  retryAfter?: number;
  /** The provider found the prompt too long. */
  isOverflow?: boolean;
  /** The provider would not take its own reasoning back. */
  isReasoningRefused?: boolean;
}

const NO_CREDIT = /insufficient_quota|credit balance/i;
const BAD_KEY = /API.key/i;
const REASONING = /signature|thinking|reasoning|encrypted.content/i;
const UNREADABLE = /failed to parse|error parsing|jinja|chat.template/i;
const BUSY =
  /overload|rate.?limit|too many requests|throttl|(at|over|no) capacity|resource.exhausted|unavailable|busy|please wait|try again|server.error/i;

// Each provider words an overflow in its own way, but all name what was sent and say that it is too much.
/** Not `messages[3].id`, which is a complaint about one field. */
const SENT = /\b(context|prompt|inputs?|tokens?|messages?|conversation|request|payload)(?![a-z]|[[.]\w)/i;
const TOO_MUCH =
  /too.(long|large|big|many)|exceed|overflow|maximum|\blimit|reduce|shorten|(greater|longer|larger|more) than|(not|n't) fit|must (be|have) (<|less|at most)|above|\bmax\b|is full|range of input length/i;
const OVERFLOW_CODE = /context.(length|size|window)|request.too.large/i;
const OUTPUT_LIMIT = /max.?(output|completion|new)?.?tokens|output tokens/i;
const NOT_OF_SIZE = /deadline|time.?out|timed out|rate.?limit/i;
/** Too many tools or too large an image, unless it is their tokens that are counted. */
const OF_A_PART = /\b(tools|images?)\b/i;

function isBusy({ status, message, codes }: Complaint): boolean {
  return status ? [408, 409, 429].includes(status) || status >= 500 : BUSY.test(`${codes} ${message}`);
}

function isOverflow({ status, message, codes }: Complaint): boolean {
  if (status === 413 || OVERFLOW_CODE.test(codes)) return true;
  // One request that is larger than the tokens allowed in a minute never gets through.
  if (status === 429) return /request too large/i.test(message);
  if (![0, 400, 422, 500].includes(status) || !SENT.test(message) || !TOO_MUCH.test(message)) return false;
  if (/context.(length|size|window|limit)/i.test(message)) return true;
  if (OUTPUT_LIMIT.test(message) && !/prompt|input/i.test(message)) return false;
  if (OF_A_PART.test(message) && !/\btokens\b/i.test(message)) return false;
  return !NOT_OF_SIZE.test(message) && (status === 400 || !BUSY.test(message));
}

/** `clean` removes secrets, which must happen before the provider's words are shortened. */
export function failureOf(
  error: unknown,
  name: string,
  config: ModelConfig,
  clean: (text: string) => string,
): Failure {
  const whole = complaintOf(error);
  // The end of a long message is mostly our own request, quoted.
  const complaint = { ...whole, message: clean(whole.message).slice(0, 500).replace(/\.$/, "") };
  const { status, message: cause, codes, retryAfter, location = "" } = complaint;
  const say = (what: string, fix = ""): string => `The model "${name}" ${what}: ${cause}. ${fix}`.trim();
  const check = (keys: string): string => `Check ${keys} under models.${name} in threadrun.yml.`;
  const lasting = (what: string, fix: string): Failure => ({ message: say(what, fix), isLasting: true });

  if (error instanceof CredentialsError)
    return { message: say("could not sign in", check("the credentials")) };
  if (InvalidArgumentError.isInstance(error)) return lasting("cannot take its options", check("options"));
  if (status >= 300 && status < 400) {
    const to = clean(location.replace(/\?.*/, ""));
    return lasting(`redirects to ${to}, and a key is not sent on`, check("baseUrl"));
  }
  if (status === 402 || NO_CREDIT.test(`${codes} ${cause}`))
    return lasting("is out of credit", `Add credit to the ${config.provider} account.`);
  if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(cause))) {
    const hasOthers = config.accessKeyId ?? config.credentials ?? config.defaultCredentials;
    return hasOthers
      ? lasting("refused the credentials", `${check("them")} They must allow this model.`)
      : lasting("refused the API key", check("apiKey"));
  }
  if (status === 404) return lasting("was not found", check("model and baseUrl"));
  // Local servers answer 500 to a reply that they cannot read, and quote it. Waiting does not mend that.
  if (status === 500 && UNREADABLE.test(cause))
    return {
      message: say(
        "and its server do not understand each other",
        "Check the server's chat template, or choose another model.",
      ),
    };
  if (isOverflow(complaint))
    return { ...lasting("found the conversation too long", check("contextTokens")), isOverflow: true };
  if (isBusy(complaint)) {
    const message = say(status ? `answered HTTP ${status}` : "is busy");
    return { message, isBusy: true, retryAfter, ...(status === 429 && { isRateLimited: true }) };
  }
  if (status >= 400) {
    const failure = lasting("refused the request", check("provider, model and options"));
    const { responseBody = "" } = error as { responseBody?: string };
    return { ...failure, ...(REASONING.test(cause + responseBody) && { isReasoningRefused: true }) };
  }
  return { message: say("gave no complete reply", `Check that it is running. ${check("baseUrl")}`) };
}
