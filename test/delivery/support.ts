import { textOf } from "../../playground/index.js";
import { people, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

export const call = (tool: string, args: object, more = {}) => ({
  call: { tool: `ops.${tool}`, with: args },
  ...more,
});
export const review = (policy = {}) => ({
  approval: { approvers: { users: [people.approver] }, summary: "Please review", ...policy },
});
export const gated = (policy = {}) => ({
  tasks: { review: review(policy), change: call("apply", { target: "orders-db" }, { needs: ["review"] }) },
});

let channels = 0;

function newChannel(product: TestProduct, before?: (channel: string) => void) {
  const members = ["initiator", "approver", "second-approver", "outsider"];
  const { id: channel } = product.slack.addChannel(`case-${++channels}`, { members, withBot: true });
  before?.(channel);
  return channel;
}

/** Starts a run in a channel of its own, so that cases can run side by side. */
export async function begin(product: TestProduct, workflow: string, before?: (channel: string) => void) {
  return watch(product, await product.start(workflow, {}, { channel: newChannel(product, before) }));
}

/** Like `begin`, but as the initiator's own command, so that replies are streamed to them. */
export async function beginByHand(
  product: TestProduct,
  workflow: string,
  before?: (channel: string) => void,
) {
  const channel = newChannel(product, before);
  await product.slack.as("initiator").command(`/run ${workflow}`, { channel });
  const posts = product.database.connection.collection("slack_posts");
  return watch(product, (await until(() => posts.findOne({ channel }))).run);
}

export async function watch(product: TestProduct, run: string) {
  const { slack, database } = product;
  const root = await until(() =>
    slack.messages().find((message) => !message.thread_ts && textOf(message).includes(run)),
  );
  const messages = () => slack.messages(root.channel).filter(({ bot_id }) => bot_id);
  const link = `/p${root.ts.replace(".", "")}`;
  return {
    run,
    root,
    channel: root.channel,
    messages,
    shows: (text: string) => until(() => messages().find((message) => textOf(message.blocks).includes(text))),
    /** Direct messages about this run. */
    directTo: (person: string) =>
      slack
        .as(person)
        .privateMessages()
        .filter((message) => JSON.stringify(message.blocks).includes(link)),
    /** Resolves once Slack shows all of the run. */
    caughtUp: async () => {
      await product.engine?.projected();
      await until(async () => !(await database.runs.findById(run).lean())?.isDirty);
    },
  };
}
