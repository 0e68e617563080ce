import { createHmac } from "node:crypto";
import { type Message, type Person, type Playground, labelsOf, textOf } from "../../playground/index.js";
import type { TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

/** Sends a payload as Slack would, for what the playground's people cannot do. */
export function post(
  product: TestProduct,
  payload: object | string,
  { at = Date.now(), secret = product.slack.signingSecret } = {},
) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  const time = String(Math.floor(at / 1000));
  return fetch(`${product.url}/slack/events`, {
    method: "POST",
    body,
    headers: {
      "content-type": typeof payload === "string" ? "application/x-www-form-urlencoded" : "application/json",
      "x-slack-request-timestamp": time,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${time}:${body}`).digest("hex")}`,
    },
  });
}

/** What the person is told in private as a result of `act`, in a dialog or a message. */
export async function told(person: Person, act: () => Promise<unknown>): Promise<string> {
  const before = new Set(person.privateMessages());
  await act();
  return until(() => {
    const news = person.privateMessages().filter((message) => message.visibleTo && !before.has(message));
    return textOf([news, person.modal()]);
  });
}

export async function rootOf(product: TestProduct, run: string): Promise<Message> {
  return product.slack.waitFor("the run's card", () =>
    product.slack
      .messages()
      .find((message) => !message.thread_ts && isAbout(message, run) && !isDirect(product.slack, message)),
  );
}

/** The message in the run's thread that offers `label`. */
export function cardOf(product: TestProduct, run: string, label: string): Promise<Message> {
  const { slack } = product;
  return slack.waitFor(`"${label}" in run ${run}`, () =>
    slack
      .messages()
      .findLast(
        (message) => isAbout(message, run) && labelsOf(message).includes(label) && !isDirect(slack, message),
      ),
  );
}

/** Starts a run in a channel of its own, since the bot posts only once a second in each. */
export function startApart(product: TestProduct, workflow: string, inputs = {}): Promise<string> {
  const { slack } = product;
  const { id } = slack.addChannel(`apart-${slack.channels().length}`, {
    members: slack.channel("general").members,
    withBot: false,
  });
  return product.start(workflow, inputs, { channel: id });
}

const isAbout = (message: Message, run: string) =>
  JSON.stringify(message.blocks ?? []).includes(`\\"run\\":\\"${run}\\"`);
const isDirect = (slack: Playground, message: Message) => !!slack.channel(message.channel).is_im;

export const stateOf = async (product: TestProduct, run: string) => (await product.engine.read(run))!;
export const runCount = async (product: TestProduct) => (
  await product.engine.projected(),
  product.database.runs.countDocuments()
);
