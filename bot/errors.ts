import {
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
} from "@slack/web-api";

const newToken = "An admin needs to reinstall the app and put its new token in SLACK_BOT_TOKEN.";
const invite = "Add it with /invite @Threadrun in that channel, then try again.";

const tooLate = "The dialog was not ready within the 3 seconds that Slack allows. Try again.";

export class TooLateError extends Error {
  override readonly name = "TooLateError";
  override readonly message = tooLate;
}

const tokenFaults: Record<string, string> = {
  invalid_auth: `Slack does not accept the bot's token. ${newToken}`,
  not_authed: `Slack was sent no token. ${newToken}`,
  token_revoked: `The bot's Slack token was revoked. ${newToken}`,
  token_expired: `The bot's Slack token has expired, because token rotation is on. ${newToken}`,
  account_inactive: `The app was removed from this workspace. ${newToken}`,
};

const explanations: Record<string, string> = {
  ...tokenFaults,
  not_in_channel: `The bot is not in that channel. ${invite}`,
  channel_not_found: `The bot cannot see that channel: it is private, or it does not exist. ${invite}`,
  is_archived: "That channel is archived. Unarchive it, or use another.",
  restricted_action:
    "This workspace's settings do not let the bot do that. A Slack admin can allow it under Roles & permissions.",
  plan_upgrade_required: "This Slack plan has no user groups. List the people under groups in threadrun.yml.",
  not_enabled: "The app's Home tab is off. An admin can turn it on under App Home in the app's settings.",
  file_uploads_disabled: "File uploads are off in this workspace. A Slack admin can turn them on.",
  expired_trigger_id: tooLate,
};

/** Slack's own word for why it refused a call, such as `not_in_channel`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

/** No call will work until someone replaces the token. */
export const isTokenFault = (error: unknown): boolean => Object.hasOwn(tokenFaults, codeOf(error) ?? "");

/** These pass by themselves, and Slack may have done the work all the same. */
const faults = new Set([
  "internal_error",
  "fatal_error",
  "service_unavailable",
  "request_timeout",
  "ratelimited",
  "rate_limited",
  "message_limit_exceeded",
  "messaging_processing_failed",
  "update_failed",
  "external_channel_migrating",
  "org_login_required",
  "team_added_to_org",
]);

/** Slack's code, if it has refused the call and would do so again. Any other error is a fault, which may pass. */
export function refusalOf(error: unknown): string | undefined {
  const code = codeOf(error);
  return code === undefined || faults.has(code) || isTokenFault(error) ? undefined : code;
}

/** For a `catch` that deals with refusals only: gives Slack's code, and throws a fault again. */
export function onlyRefusal(error: unknown): string {
  const code = refusalOf(error);
  if (code === undefined) throw error;
  return code;
}

/** Resolves to Slack's code if it refuses the call. */
export const refusalIn = (call: Promise<unknown>): Promise<string | undefined> =>
  call.then(() => undefined, onlyRefusal);

/** The cause and the fix, in plain text. `advice` follows a refusal that has no known fix. */
export function explain(error: unknown, advice = "An admin can run threadrun doctor."): string {
  if (error instanceof WebAPIRateLimitedError) {
    return `Slack is limiting how often the bot may call it. Try again in ${error.retryAfter} seconds.`;
  }
  if (error instanceof WebAPIHTTPError) {
    return `Slack answered with an error (HTTP ${error.statusCode}). Try again in a moment.`;
  }
  if (error instanceof WebAPIRequestError) {
    return "Slack could not be reached. Try again in a moment; if it lasts, an admin can run threadrun doctor.";
  }
  if (!(error instanceof WebAPIPlatformError)) return error instanceof Error ? error.message : String(error);
  const { error: code, needed = "a scope" } = error.data as { error: string; needed?: string };
  if (code === "missing_scope") {
    return `The Slack app lacks ${needed}. An admin needs to update the app from manifest.yml and reinstall it.`;
  }
  return explanations[code] ?? `Slack refused the request (${code}). ${advice}`.trim();
}
