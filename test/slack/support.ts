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

/** The message in the run's thread, or in someone's direct messages, that offers `label`. */
export function cardOf(
  product: TestProduct,
  run: string,
  label: string,
  { direct = false } = {},
): Promise<Message> {
  const { slack } = product;
  return slack.waitFor(`"${label}" in run ${run}`, () =>
    slack
      .messages()
      .findLast(
        (message) =>
          isAbout(message, run) && labelsOf(message).includes(label) && isDirect(slack, message) === direct,
      ),
  );
}

const isAbout = (message: Message, run: string) =>
  JSON.stringify(message.blocks ?? []).includes(`\\"run\\":\\"${run}\\"`);
const isDirect = (slack: Playground, message: Message) => !!slack.channel(message.channel).is_im;

export const stateOf = async (product: TestProduct, run: string) => (await product.engine.read(run))!;
export const runCount = async (product: TestProduct) => (
  await product.engine.projected(),
  product.database.runs.countDocuments()
);
