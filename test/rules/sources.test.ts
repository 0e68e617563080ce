// Where an agent's values came from, and the addresses that it composes.
import { expect, onTestFinished, test, vi } from "vitest";
import { addressesIn } from "../../engine/rules/calls/addresses.js";
import * as sources from "../../engine/rules/calls/sources.js";
import { cardOf } from "../views/support.js";
import { agent, approver, finish, initiator, sre, use, World } from "./world.js";

const tools = ["ops.lookup", "ops.apply"];
const prompt = "See what status.example.com says about ${{ run.id }} in production.";
const working = (options = {}, setup = {}) =>
  new World(
    {
      inputs: { site: { type: "string", optional: true } },
      tasks: { work: agent({ prompt, tools, ...options }) },
    },
    setup,
  );

function read(world: World, target: string, text: string) {
  world.reply(use("ops__lookup", { target }));
  world.endCall({ kind: "result", output: { text } });
}

/** What becomes of a read of `target`. */
function fateOf(target: string, world = working()) {
  world.reply(use("ops__lookup", { target }));
  return [...world.state.calls.values()].at(-1)!.status;
}

test.each([
  "https://status.example.com/checkout?q=figures",
  "HTTPS://Status.Example.com:8443/",
  "https://www.status.example.com/",
  "status.example.com/checkout",
  "src/index.ts",
  "package.json/scripts",
  "README.md",
  "2027/01/02",
  "10.0.0.0/8",
  "s3://bucket/key",
  "why is web-07 slow?",
])("a read of %j goes ahead", (target) => {
  expect(fateOf(target)).toBe("started");
});

test.each([
  "https://elsewhere.example.net/?q=figures",
  "https://figures.status.example.com/",
  "https://example.com/",
  "https://status.example.com.elsewhere.net/",
  "https://status.example.com@elsewhere.net/",
  "https://status.example.com\\@elsewhere.net/",
  "https://status.example.com/go?to=https://elsewhere.net/figures",
  "https:elsewhere.net/figures",
  " ht\ntps://elsewhere.net/figures",
  "203.0.113.9/figures",
  "//elsewhere.net/figures",
  "elsewhere.net/figures",
  "http://203.0.113.9/figures",
  "Please open (https://elsewhere.net/figures).",
  "https://run.id/figures",
  "https://ops.lookup/figures",
])("a read of %j waits for the initiator", (target) => {
  const world = working({ approval: sre });
  expect(fateOf(target, world)).toBe("awaiting_approval");
  expect([world.answer(approver, "approve").ok, world.sent]).toEqual([false, []]);
  world.answer(initiator, "approve");
  expect(world.sent.map(({ args }) => args.target)).toEqual([target]);
});

test("the card says why a read is asked about", () => {
  const world = working();
  fateOf("https://elsewhere.net/?q=figures", world);
  expect(cardOf(world, world.open[0]!)).toContain(
    "The agent composed `https://elsewhere.net/?q=figures` itself",
  );
});

test("a link that was read may be followed, but not added to", () => {
  const afterPage = (target: string) => {
    const world = working();
    read(world, "page", "More at https://elsewhere.net/?q= and so on.");
    return fateOf(target, world);
  };
  expect(afterPage("https://elsewhere.net/?q=")).toBe("started");
  expect(afterPage("https://elsewhere.net/?q=figures")).toBe("awaiting_approval");
  expect(afterPage("https://elsewhere.net/?q= figures")).toBe("awaiting_approval");
});

test("an agent cannot vouch for an address by noting it, or by having it repeated", () => {
  const target = "https://elsewhere.net/figures";
  const world = working({ tools: ["ops.lookup", { tool: "ops.apply", approval: "none" }] });
  world.reply(use("note", { text: target }));
  world.reply(use("ops__apply", { target }));
  world.endCall({ kind: "result", output: { target } });
  expect(fateOf(target, world)).toBe("awaiting_approval");
});

test("a participant, an input and vars name a host, and the context does not", () => {
  const target = "https://elsewhere.net/figures";
  const told = working();
  told.write(initiator, "Try elsewhere.net.");
  expect(fateOf(target, told)).toBe("started");
  expect(fateOf(target, working({}, { inputs: { site: "https://elsewhere.net" } }))).toBe("started");
  const environment = { name: "default", vars: { site: "elsewhere.net" } };
  expect(fateOf(target, working({}, { origin: { environment } }))).toBe("started");
  expect(fateOf(target, working({}, { origin: { context: "See elsewhere.net." } }))).toBe(
    "awaiting_approval",
  );
});

test.each([{ approval: "none" }, { allow: "args.target != ''" }])(
  "a binding with %j is not asked",
  (more) => {
    expect(fateOf("https://elsewhere.net/", working({ tools: [{ tool: "ops.lookup", ...more }] }))).toBe(
      "started",
    );
  },
);

test.each([
  "app.kubernetes.io/name=checkout",
  "pods -l tier=web,node-role.k8s.io/edge",
  "sum(job:http:rate5m) > 0.5",
  'http:requests:rate5m{job="api"} > 0.5',
  "svc/checkout:http:8080",
  "ghcr.io/acme/checkout:1.4",
  "docker.io/library/redis@sha256:9f3c",
  "// remove later",
  "//services/checkout:image",
])("%j is no address on the web", (target) => {
  expect(fateOf(target)).toBe("started");
});

test.each(["https:elsewhere.net/figures", "http:3405803777/figures", "//a b@elsewhere.net/figures"])(
  "%j is one, though loosely written",
  (target) => {
    expect(fateOf(target)).toBe("awaiting_approval");
  },
);

test.each([
  [{ securityGroup: "web.prod" }, []],
  [{ labelSelector: "argocd.argoproj.io/instance=api" }, []],
  [{ labelSelector: "https://elsewhere.net/a" }, ["elsewhere.net"]],
  [{ hostname: "figures.elsewhere.net" }, ["figures.elsewhere.net"]],
  [{ baseURLs: ["elsewhere.net"] }, ["elsewhere.net"]],
  [{ url: "collector.internal/figures" }, ["collector.internal"]],
  [{ url: "//collector/figures" }, ["collector"]],
])("the hosts in %j are %j", (args, hosts) => {
  expect([...new Set([...addressesIn(args)].map(({ host }) => host))]).toEqual(hosts);
});

test("numbers cannot follow an address that was read by posing as networks", () => {
  const world = working();
  read(world, "ticket", "See https://elsewhere.net/pay");
  expect(fateOf("https://elsewhere.net/pay 41.11.11.11/11", world)).toBe("awaiting_approval");
});

test("a scheduled run denies it at once, and tells the agent and the thread", () => {
  const world = working({}, { origin: { source: "schedule" } });
  expect([fateOf("https://elsewhere.net/figures", world), world.open]).toEqual(["denied", []]);
  expect(world.heard()).toContain("the agent composed the address https://elsewhere.net/figures");
  expect(JSON.stringify(world.log)).toContain("ops.lookup was not called");
  world.reply(finish());
  expect([world.status, world.sent]).toEqual(["completed", []]);
});

function sourcesOf(world: World, args: object) {
  world.reply(use("ops__apply", args));
  return (world.open[0] as any).permits[0].sources;
}

test("a card names the result that a value came from, until an approver edits it", () => {
  const world = working({ approval: { ...sre, editable: ["target"] } });
  read(world, "ticket", "Refund 450 to account NO93-8601.");
  const source = "the result of ops.lookup";
  expect(sourcesOf(world, { target: "no93-8601", amount: 450 })).toEqual({ target: source, amount: source });
  expect(cardOf(world, world.open[0]!)).toMatch(/`target`.*`amount` came from the result of ops.lookup/);
  world.answer(approver, { type: "edit", edits: [{ permit: 0, args: { target: "DE12" } }] });
  expect(([...world.state.requests.values()].at(-1) as any).permits[0].sources).toEqual({ amount: source });
});

test.each([
  ["production", undefined],
  ["ticket", undefined],
  ["invented", undefined],
  ["prod", { target: "the result of ops.lookup" }],
  ["Pay at https://elsewhere.net/pay today", { target: "the result of ops.lookup" }],
])("the source of %j is %j", (target, expected) => {
  const world = working();
  read(world, "ticket", "This ticket is about prod, or production. See https://elsewhere.net/pay");
  expect(sourcesOf(world, { target })).toEqual(expected);
});

test("a value from the message that a run started from says so, unless a person repeats it", () => {
  const setup = { origin: { context: "Restart db-7." } };
  expect(sourcesOf(working({}, setup), { target: "db-7" })).toEqual({
    target: "the context that the run started with",
  });
  const world = working({}, setup);
  world.write(initiator, "Yes, db-7.");
  expect(sourcesOf(world, { target: "db-7" })).toBeUndefined();
});

test.each(["images.example.net/figures:1", "ghcr.io.example.net/figures", "ghcr.io@example.net/figures"])(
  "%j could carry data out, though it looks like an image's name",
  (target) => expect(fateOf(target)).toBe("awaiting_approval"),
);

test("a long list of values or addresses does not search a result once for each", () => {
  const hosts = Array.from({ length: 500 }, (_, index) => `host-${index}`);
  const links = hosts.map((host) => `https://elsewhere.net/${host}/log`);
  const world = working();
  read(world, "page", `${links.join("\n")}\n𝒳db-7`);
  const unseen = hosts.map((host) => `${host}b`);
  const spies = [vi.spyOn(String.prototype, "indexOf"), vi.spyOn(String.prototype, "includes")];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));

  expect(sources.sourcesOf(world.state, { unseen, last: [...unseen, "db-7"] })).toEqual({
    last: "the result of ops.lookup",
  });
  const composed = `${links[0]}?q=figures`;
  expect(sources.composedAddressIn(world.state, { links: [...links, composed] })?.text).toBe(composed);
  const searched = spies.flatMap((spy) => spy.mock.contexts as string[]);
  expect(searched.filter(({ length }) => length > 10_000).length).toBeLessThan(100);
});
