// What the docs tell people to type in Slack.
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { textOf } from "../../playground/index.js";
import { startTestProduct, type TestProduct } from "../support/product.js";
import { commandsFor } from "./documented.js";
import { namesIn, read, samplesIn } from "./pages.js";

let product: TestProduct;

beforeAll(async () => {
  const tasks = { say: { say: "Done." } };
  // With their inputs alone: test/examples runs the rest.
  const recipes = samplesIn("yaml").filter(({ text }) => text.startsWith("# workflows/"));
  const examples = namesIn("examples/workflows")
    .map((name) => read(`examples/workflows/${name}`))
    .concat(recipes.map(({ text }) => text))
    .map((text) => parse(text))
    .map(({ name, inputs }) => [name, { inputs, tasks }]);
  const inputs = { service: { type: "string" }, version: { type: "string", optional: true } };
  const assistant = {
    triggers: [{ mention: {} }],
    tasks: { help: { agent: { prompt: "Help.", interactive: true } } },
  };
  product = await startTestProduct({
    config: { environments: { production: {}, staging: {} } },
    model: () => ({ text: "I have looked." }),
    workflows: { ...Object.fromEntries(examples), deploy: { inputs, tasks }, assistant },
  });
});

afterAll(() => product.stop());

test.for(commandsFor("slack"))("%s", async (line) => {
  const name = `typist-${product.slack.channels().length}`;
  const person = product.slack.addPerson(name);
  const isInvitation = line.startsWith("/invite");
  const channel = product.slack.addChannel(name, { members: [person.id], withBot: !isInvitation });
  const typed = line.replace("@name", "@approver");

  await (typed.startsWith("@") ? person.say(typed, { channel }) : person.command(typed, { channel }));

  if (isInvitation) return expect(product.slack.channel(channel).members).toHaveLength(2);
  const understood =
    /<a form>|Completed|I have looked|You have no runs|No run that you can read|lets you choose/;
  const shown = () => textOf([product.slack.messages(channel), person.privateMessages()]);
  await expect.poll(() => (person.modal()?.submit ? "<a form>" : shown())).toMatch(understood);
});
