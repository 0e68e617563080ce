/** An `ok: false` answer of the Web API. */
export class SlackError extends Error {
  constructor(
    readonly code: string,
    readonly details: string[] = [],
    readonly fields: object = {},
  ) {
    super([code, ...details].join(": "));
  }
}

/** Something a person tried that Slack's own client would not let through, or the app did not answer. */
export class ActError extends Error {}

export function refuse(code: string, ...details: string[]): never {
  throw new SlackError(code, details);
}

export function prevent(reason: string): never {
  throw new ActError(reason);
}
