import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { BOT_USER_ID } from "../../playground/model.js";
import { labelsOf, textOf } from "../../playground/index.js";
import { beginByHand } from "../delivery/support.js";
import { finish, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { told } from "./support.js";

const job = (prompt: string) => ({ tasks: { work: { agent: { prompt } } } });
const questions = {
  CHOICES: { choices: ["Yes", "No"] },
  SUGGESTIONS: { suggestions: ["Go ahead"] },
  FORM: { fields: { branch: { type: "string", default: "trunk" }, note: { type: "string" } } },
};

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      speak: job("SPEAK"),
      ...Object.fromEntries(Object.keys(questions).map((name) => [name.toLowerCase(), job(name)])),
    },
    model: ({ text, messages }) => {
      if (messages.some(({ role }) => role === "assistant")) return finish();
      const [, more] = Object.entries(questions).find(([name]) => text.includes(name)) ?? [];
      return more
        ? use("ask", { question: "Go on?", ...more })
        : { text: ["I will drop ", "the table "], pauseMs: 400, fault: "hang" };
    },
  });
});
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

const lastRequest = () => product.model.requests.at(-1)!;

test("a stopped reply stays in the thread, marked, and the model has it", async () => {
  const initiator = product.slack.as("initiator");
  const { run, root, shows } = await beginByHand(product, "speak");
  await shows("the table");
  await initiator.click("Stop", await initiator.waitForButton("Stop", { in: root }));
  expect(textOf((await shows("Stopped here")).blocks)).toContain("I will drop the table");
  await initiator.reply(root, "Do not do that");
  await product.reaches(run, "completed");
  expect(lastRequest().text).toMatch(/I will drop the table.*pressed Stop.*Do not do that/);
});

describe("an agent's question", () => {
  test("keeps its choices through other talk, and a mention answers it in words", async () => {
    const initiator = product.slack.as("initiator");
    const { run, root, shows } = await beginByHand(product, "choices");
    const card = await shows("Go on?");
    expect(await told(initiator, () => initiator.reply(root, "lunch?"))).toContain("stays open");
    expect(labelsOf(card)).toEqual(["Yes", "No"]);
    await initiator.reply(root, `<@${BOT_USER_ID}> only on staging`);
    await product.reaches(run, "completed");
    expect(lastRequest().text).toMatch(/not its answer.*lunch\?.*only on staging/);
  });

  test("is not given back the default of a field that was emptied", async () => {
    const initiator = product.slack.as("initiator");
    const { run, shows } = await beginByHand(product, "form");
    await initiator.click("Answer", await shows("Go on?"));
    await initiator.submit({ branch: null, note: "Any" });
    await product.reaches(run, "completed");
    expect(JSON.stringify(lastRequest().messages.at(-1))).toContain("Any");
    expect(JSON.stringify(lastRequest().messages.at(-1))).not.toContain("trunk");
  });

  test("gives back what was typed in its dialog, if it was answered meanwhile", async () => {
    const initiator = product.slack.as("initiator");
    const { run, root, shows } = await beginByHand(product, "suggestions");
    await initiator.click("Go ahead", await shows("Go on?"));
    await initiator.waitForModal("Your reply");
    await initiator.reply(root, "Sure");
    await product.reaches(run, "completed");
    await initiator.submit({ "Your reply": "Go ahead after six" });
    await until(() => textOf(initiator.modal()).includes("already answered"));
    expect(textOf(initiator.modal())).toContain("Go ahead after six");
  });
});
