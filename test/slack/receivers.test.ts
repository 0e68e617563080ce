import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { post, runCount, told } from "./support.js";

const workflows = { ping: { tasks: { hold: { wait: { for: "1h" } } } } };
const form = (fields: Record<string, string>) => new URLSearchParams(fields).toString();

describe("over HTTP", () => {
  let product: TestProduct;
  beforeAll(async () => void (product = await startTestProduct({ workflows })));
  afterAll(() => product.stop());

  const command = (trigger_id: string, name = "/run") =>
    form({ command: name, text: "ping", user_id: people.initiator, channel_id: CHANNEL, trigger_id });

  test.each([
    ["another secret", { secret: "another" }],
    ["an old time", { at: Date.now() - 400_000 }],
    ["a time in the future", { at: Date.now() + 900_000 }],
  ])("a request signed with %s is refused", async (_, signing) => {
    expect((await post(product, command("refused"), signing)).status).toBe(401);
    expect(await runCount(product)).toBe(0);
  });

  test("a body that is too large, or no payload, is refused", async () => {
    expect((await post(product, "x".repeat(3_000_000))).status).toBe(413);
    for (const payload of ["{", "null"]) expect((await post(product, form({ payload }))).status).toBe(400);
  });

  test("Slack's check of the address is answered", async () => {
    expect(await (await post(product, { type: "url_verification", challenge: "c" })).json()).toEqual({
      challenge: "c",
    });
  });

  test("what no listener takes is acknowledged", async () => {
    const click = {
      type: "block_actions",
      user: { id: people.initiator },
      actions: [{ type: "button", action_id: "link" }],
    };
    expect((await post(product, form({ payload: JSON.stringify(click) }))).status).toBe(200);
    expect((await post(product, { type: "event_callback", event: { type: "new_kind" } })).status).toBe(200);
    expect(await (await post(product, command("unknown", "/other"))).text()).toContain("threadrun.yml");
  });

  test("200 commands at once start 200 runs for a handful of look-ups, and a repeat starts none", async () => {
    const triggers = [...Array.from({ length: 200 }, (_, index) => `trigger-${index}`), "trigger-0"];
    const replies = await Promise.all(triggers.map((trigger) => post(product, command(trigger))));
    expect(new Set(replies.map(({ status }) => status))).toEqual(new Set([200]));
    await expect.poll(() => runCount(product)).toBe(200);
    const lookUps = product.slack.calls.filter(({ method }) =>
      /^(user|conversations\.(info|members))/.test(method),
    );
    expect(lookUps.length).toBeLessThan(12);
  });
});

describe("over Socket Mode", () => {
  let product: TestProduct;
  beforeAll(async () => void (product = await startTestProduct({ workflows, mode: "socket" })));
  afterAll(() => product.stop());

  async function answers() {
    await expect.poll(() => product.slack.waitForSockets(2).then(() => true), { timeout: 30_000 }).toBe(true);
    const initiator = product.slack.as("initiator");
    return told(initiator, () => initiator.command("/run ping"));
  }
  const opened = () =>
    product.slack.calls.filter((call) => call.method === "apps.connections.open" && !call.fault).length;

  test("the HTTP address takes nothing", async () => {
    expect((await post(product, { type: "url_verification", challenge: "c" })).status).toBe(404);
  });

  test("it connects again when Slack asks, also if Slack is down at that moment", async () => {
    await product.slack.waitForSockets(2);
    const before = opened();
    product.slack.faults.next("apps.connections.open", "server_error", 3);
    product.slack.refreshSockets();
    await expect.poll(opened).toBe(before + 2);
    expect(await answers()).toContain("Started");
  });

  test("a socket that has gone silent is replaced", async () => {
    product.slack.silenceSockets();
    expect(await answers()).toContain("Started");
  });
});
