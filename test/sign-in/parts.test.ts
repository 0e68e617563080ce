import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createRedactor, learnSecret } from "../../engine/secrets.js";
import { boundedFetch, objectionTo } from "../../engine/sign-in/bounds.js";
import { Keys } from "../../engine/sign-in/keys.js";
import { answerIn, shortCodeIn } from "../../engine/sign-in/pasted.js";
import { reasonIn } from "../../engine/sign-in/provider.js";
import { realmsOf } from "../../engine/sign-in/realm.js";
import { signInWarnings } from "../../engine/workflow/checks/sign-ins.js";
import { Subject } from "../../engine/workflow/checks/subject.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";

const url = "https://tickets.example.com/mcp";
const parse = (server: object, more = {}) =>
  parseConfig(JSON.stringify({ mcpServers: { tickets: { url, ...server } }, ...more }), ".", {});
const address = "http://127.0.0.1:3000/signed-in?code=4%2F0A-b.c&state=0f3a";

test.each([
  address,
  `  ${address}#_=_\n`,
  `<${address.replace("&", "&amp;")}>`,
  `<${address}|127.0.0.1:3000/signed-in?code=…>`,
  `It says “${address}”.`,
  `Here: ${address}.`,
  address.replace("http://", "").replace("0A", "0\r\nA"),
  "127.0.0.1:3000/signed-in?state=0f3a&code=4%2F0A-b.c",
  "It ended on 127.0.0.1:3000/signed-in?state=0f3a&code=4%2F0A-b.c.",
  "(127.0.0.1:3000/signed-in?state=0f3a&code=4%2F0A-b.c)",
  `${address}\nThanks`,
  address + address,
])("%j is read as the provider's answer", (pasted) => {
  expect(Object.fromEntries(answerIn(pasted))).toEqual({ code: "4/0A-b.c", state: "0f3a" });
  expect(shortCodeIn(pasted)).toBeUndefined();
});

test("what is sealed opens only under its key, for its owner, and unchanged", () => {
  const [old, next] = ["a".repeat(32), "b".repeat(32)];
  const sealed = new Keys(old).seal({ token: "t" }, "ana");
  expect(new Keys(`${next}, ${old}`).open(sealed, "ana")).toEqual({ token: "t" });
  expect(new Keys(next).open(sealed, "ana")).toBeUndefined();
  expect(new Keys(old).open(sealed, "ben")).toBeUndefined();
  expect(new Keys(old).open({ ...sealed, text: sealed.text.slice(0, -8) }, "ana")).toBeUndefined();
  expect(() => new Keys("secret")).toThrow("openssl rand -hex 32");
});

// These addresses are only judged as text, and nothing connects to them.
test.each([
  ["https://login.example.org/token", true],
  ["https://10.1.2.3/token", true, "https://10.1.2.3"],
  ["https://10.1.2.3/token", false],
  ["https://[::ffff:10.1.2.3]/token", false],
  ["https://localhost/token", false],
  ["http://login.example.org/token", false],
  ["http://tickets.example.com/token", false],
  ["javascript:void(0)", false],
])("a server that names %s is followed: %s", (target, isFollowed, issuer?) => {
  const [realm] = realmsOf(parse({ auth: { issuer } }).config!);
  expect(objectionTo(realm!, new URL(target)) === undefined).toBe(isFollowed);
});

test.each([
  [{ auth: "person", url: "http://tickets.example.com" }, "in the clear"],
  [{ auth: "person", headers: { Authorization: "Bearer x" } }, "both auth and an Authorization header"],
  [{ auth: "person", url: undefined, command: "tickets" }, "goes with url"],
  [{ auth: { grant: "client_credentials" } }, "without clientSecret"],
  [
    { auth: { as: "person", grant: "client_credentials", clientId: "a", clientSecret: "b" } },
    "signs in no person",
  ],
  [{ auth: "persons" }, "person"],
  [{ auth: { clientID: "a" } }, "clientId"],
])("%j is refused", (server, cause) => {
  expect(parse(server).problems.map(({ message }) => message)).toEqual([expect.stringContaining(cause)]);
});

test("a public name that leads into the inner network is not connected to", async () => {
  let connections = 0;
  const server = createServer((socket) => (connections++, socket.destroy())).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const [realm] = realmsOf(parse({ auth: "person" }).config!);
  const target = `https://login.invalid:${(server.address() as any).port}/token`;
  const resolve = (_host: string, { all }: any, done: any) =>
    all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4);
  expect(await boundedFetch(realm!, resolve)(target).catch(reasonIn)).toContain("not a public https address");
  expect(connections).toBe(0);
});

test.each([
  ["oauth"],
  ["none"],
  ["${{ env.UNSET_TOKEN }}"],
  [true],
  [null],
  [{ bearer: "abc" }],
  [{ username: "a", password: "b" }],
  [{ CLIENT_ID: "a", scopes: ["read"] }],
  [{ clientId: "a", redirectUri: "http://localhost/back" }],
])("another client's auth: %j is ignored, with a warning", (auth) => {
  const { config, warnings } = parse({ auth, headers: { Authorization: "Bearer x" } });
  expect(realmsOf(config!)).toEqual([]);
  expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining("set auth: person")]);
});

test("a redactor hides a secret that is learnt after it was made, unless that is a mere word", () => {
  const [redactor, token] = [createRedactor([]), "a/token+of-some-length"];
  for (const value of [token, "production"]) learnSecret({ value, source: "config.t" });
  expect(redactor.text(`production ${encodeURIComponent(token)}`)).toBe("production [redacted:config.t]");
  expect(redactor.json({ list: [token] })).toEqual({ list: ["[redacted:config.t]"] });
  expect(redactor.slice(`a ${token}`, 0, 8)).toBe("a [redacted:config.t]");
});

test("an override with another url inherits no sign-in", () => {
  const environments = { one: {}, two: { mcpServers: { tickets: { url: "https://other.example.com" } } } };
  const realms = realmsOf(parse({ auth: "person" }, { environments }).config!);
  expect(realms.map(({ environment }) => environment)).toEqual(["one"]);
});

test.each([
  ["person", 1],
  ["shared", 0],
])("an agent that an event starts, with auth: %s, gets %i warnings", (auth, count) => {
  const { config } = parse(
    { auth },
    { webhooks: { alerts: { as: "U012ABCDEF", verify: { bearer: "x".repeat(20) } } } },
  );
  const written = {
    name: "triage",
    description: "Triage.",
    triggers: [{ webhook: "alerts" }],
    tasks: { look: { agent: { prompt: "Look.", tools: ["tickets.search"] } } },
  };
  const { workflow } = parseWorkflow(JSON.stringify(written), "triage.yml", config!, { allowNoModel: true });
  expect([...signInWarnings(new Subject(workflow!, config!))]).toHaveLength(count);
});
