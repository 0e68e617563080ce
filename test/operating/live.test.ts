import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { SlackDirectory } from "../../bot/directory/directory.js";
import { liveChecks } from "../../bot/live/index.js";
import { createSlack } from "../../bot/slack.js";
import { nodesIn } from "../../playground/blocks/read.js";
import {
  type Call,
  type Fault,
  type Playground,
  type PlaygroundOptions,
  startPlayground,
} from "../../playground/index.js";
import { installedApp } from "../../src/manifest.js";
import { packageRoot } from "../../src/package-root.js";
import { dialogSamples, homeSamples, messageSamples } from "../../views/samples.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";

const app = installedApp({ runCommand: "/run", runsCommand: "/runs" });
const roles = { admin: { users: ["U0ADMIN"], groups: [] } };
const logger = pino({ level: "silent" });

const it = test.extend<{ open: (options?: PlaygroundOptions) => Promise<Playground> }>({
  open: ({ onTestFinished }, use) =>
    use(async (options) => {
      const slack = await startPlayground({
        ...app,
        rateLimits: false,
        timing: { processFileMs: 0 },
        ...options,
      });
      onTestFinished(() => slack.close());
      return slack;
    }),
});

async function doctor(
  { botToken, apiUrl }: Playground,
  typed = "operations",
  signal = new AbortController().signal,
) {
  const slack = createSlack({ botToken, apiUrl }, logger);
  const checks = await liveChecks(
    slack,
    new SlackDirectory(slack, { roles, groups: {} }, logger),
    typed,
    signal,
  );
  const those = (ok: boolean | null) => checks.filter((check) => check.ok === ok);
  return {
    passed: those(true).map(({ name }) => name),
    skipped: those(null).map(({ name }) => name),
    failed: Object.fromEntries(those(false).map(({ name, detail }) => [name, detail])),
  };
}

/** The messages, files and open channels that the trial has left. */
function leftIn(slack: Playground) {
  const files = slack.calls
    .filter(({ method, error }) => method === "files.upload" && !error)
    .map(({ args }) => args.file);
  const deleted = slack.calls
    .filter(({ method, error }) => method === "files.delete" && !error)
    .map(({ args }) => args.file);
  return [
    ...slack.messages().filter(({ user }) => user === slack.botUserId),
    ...files.filter((file) => !deleted.includes(file)),
    ...slack.channels().filter(({ name, is_archived }) => name.startsWith("threadrun") && !is_archived),
  ];
}

function stopDuring(slack: Playground, method: string) {
  const stop = new AbortController();
  slack.faults.hook = (call) => {
    if (call.method === method) stop.abort();
    return undefined;
  };
  return stop.signal;
}

const saying = (...patterns: [string, RegExp][]) =>
  Object.fromEntries(patterns.map(([name, pattern]) => [name, expect.stringMatching(pattern)]));

test("the samples have every block and element that the views use", () => {
  const read = (folder: string, ending: string) =>
    readdirSync(join(packageRoot, folder), { recursive: true, encoding: "utf8" })
      .filter((path) => path.endsWith(ending) && path !== "samples.ts")
      .map((path) => readFileSync(join(packageRoot, folder, path), "utf8"))
      .join();
  const typesIn = (source: string) => [...source.matchAll(/\btype: ["'`]([^"'`]+)/g)].map(([, type]) => type);
  const blockKit = new Set(typesIn(read("node_modules/@slack/types/dist/block-kit", ".d.ts")));
  const used = typesIn(read("views", ".ts") + read("bot", ".ts"))
    .flatMap((type) =>
      type === "rich_text_${look}"
        ? ["section", "quote", "preformatted"].map((look) => `rich_text_${look}`)
        : type,
    )
    .filter((type) => blockKit.has(type) || type.includes("${"));
  const samples = [messageSamples("U1"), homeSamples("U1"), dialogSamples("U1", "F1")];

  const sampled = [...nodesIn(samples)].flatMap(({ type }) => type ?? []);

  expect(new Set(sampled)).toEqual(new Set(used));
});

describe.concurrent("doctor --live", () => {
  it("tries everything within Slack's rate limits, and leaves only an archived channel", async ({ open }) => {
    const slack = await open({ rateLimits: true, timing: {} });
    const question = await slack.as("initiator").say("Is this a good time?");

    expect(await doctor(slack)).toEqual({
      passed: [
        "Channel",
        "Person",
        "Post",
        "Edit",
        "Finding a post",
        "Message blocks",
        "Stream",
        "Upload",
        "Download",
        "Direct message",
        "Home blocks",
        "Picture",
        "Dialog blocks",
        "Private channel",
        "Invitation",
        "Removal",
        "Archiving",
        "Clean-up",
      ],
      skipped: [],
      failed: {},
    });
    expect(leftIn(slack)).toEqual([]);
    expect(slack.messages("operations")).toEqual([question]);
    expect(slack.calls.find(({ method }) => method === "conversations.invite")?.args.users).toBe("U0ADMIN");
    expect(slack.as("admin").home()).toBeUndefined();
    expect([slack.violations, slack.pings, slack.unfurls]).toEqual([[], [], []]);
  });

  it.for([
    "#operations",
    " Operations ",
    "“#operations”",
    "C0OPERATIONS",
    "<#C0OPERATIONS|operations>",
    "https://acme.slack.com/archives/C0OPERATIONS",
  ])("takes the channel as %j", async (typed, { open }) => {
    const slack = await open();
    await doctor(slack, typed, stopDuring(slack, "chat.postMessage"));
    expect(slack.calls.find(({ method }) => method === "chat.postMessage")?.args.channel).toBe(
      "C0OPERATIONS",
    );
  });

  it.for(["random", "opertions", ""])("does nothing if the bot is not in %j", async (typed, { open }) => {
    expect(await doctor(await open(), typed)).toEqual({
      passed: [],
      skipped: [],
      failed: saying(["Channel", /in no channel .*\/invite @Threadrun/]),
    });
  });

  it("goes on without a person, and says what it could not try", async ({ open }) => {
    const slack = await open();
    slack.addChannel("empty", { members: ["guest"] });
    expect(await doctor(slack, "empty")).toMatchObject({
      skipped: ["Stream", "Direct message", "Invitation", "Removal"],
      failed: saying(["Person", /Join it/]),
    });
  });

  it.for<[string, string, ...[string, RegExp][]]>([
    [
      "chat.startStream",
      "channel_type_not_supported",
      ["Stream", /channel_type_not_supported[^]*grow by edits/],
    ],
    ["chat.appendStream", "invalid_chunks", ["Stream", /invalid_chunks[^]*grow by edits/]],
    ["chat.update", "edit_window_closed", ["Edit", /rules on editing/], ["Stream", /edit_window_closed/]],
    [
      "chat.postMessage",
      "restricted_action",
      ["Post", /Slack admin can allow/],
      ["Direct message", /Messages tab/],
    ],
    [
      "files.getUploadURLExternal",
      "file_uploads_disabled",
      ["Upload", /turn them on[^]*API/],
      ["Picture", /Tasks table/],
    ],
    [
      "files.completeUploadExternal",
      "posting_to_channel_denied",
      ["Upload", /denied/],
      ["Picture", /denied/],
    ],
    ["files.download", "file_not_found", ["Download", /HTTP 404[^]*paste the text/]],
    ["views.publish", "not_enabled", ["Home blocks", /Home tab is off/]],
    [
      "conversations.create",
      "restricted_action",
      ["Private channel", /Roles & permissions[^]*audience: channel/],
    ],
    ["conversations.invite", "user_is_restricted", ["Invitation", /direct messages/]],
    ["conversations.kick", "restricted_action", ["Removal", /Roles & permissions[^]*can read it/]],
  ])("names the way round when %s gives %s, and cleans up", async ([method, error, ...failed], { open }) => {
    const slack = await open();
    slack.faults.always(method, { error });
    expect((await doctor(slack)).failed).toEqual(saying(...failed));
    expect(leftIn(slack)).toEqual([]);
  });

  it.for<[string, ...[string, RegExp][]]>([
    ["files:write", ["Upload", /lacks files:write/], ["Picture", /lacks files:write/]],
    ["files:read", ["Download", /lacks files:read/], ["Picture", /lacks files:read/]],
    ["groups:write", ["Private channel", /lacks groups:write/]],
    ["im:write", ["Direct message", /lacks im:write/]],
    [
      "channels:history",
      ["Finding a post", /lacks channels:history[^]*twice/],
      ["Clean-up", /in #operations by hand/],
    ],
  ])("names the missing scope %s", async ([scope, ...failed], { open }) => {
    const slack = await open({ scopes: app.scopes?.filter((one) => one !== scope) });
    expect((await doctor(slack)).failed).toEqual(saying(...failed));
  });

  it.for([
    ["chat.postMessage", "markdown", "Message blocks", "Markdown", "invalid_blocks"],
    ["chat.postMessage", "rich_text_quote", "Message blocks", "rich text", "invalid_blocks"],
    ["views.publish", "static_select", "Home blocks", "menu", "invalid_arguments"],
    ["blocks.validate", "datetimepicker", "Dialog blocks", "date-time field", "invalid_view"],
    ["blocks.validate", "image", "Dialog blocks", "image", "invalid_view"],
  ])(
    "names the one sample for which %s refuses %s",
    async ([method, type, check, sample, error], { open }) => {
      const slack = await open();
      slack.faults.hook = (call) =>
        call.method === method && [...nodesIn(call.args)].some((node) => node.type === type)
          ? { error }
          : undefined;
      const { failed } = await doctor(slack);
      expect(Object.keys(failed)).toEqual([check]);
      expect(failed[check].split("\n").slice(1, -1)).toEqual([
        `${sample}: Slack refused the request (${error}).`,
      ]);
      expect(leftIn(slack)).toEqual([]);
    },
  );

  it("notices that metadata is dropped", async ({ open }) => {
    const slack = await open();
    slack.faults.hook = ({ args }) => (delete args.metadata, undefined);
    expect((await doctor(slack)).failed).toEqual(saying(["Finding a post", /metadata[^]*twice/]));
    expect(leftIn(slack)).toEqual([]);
  });

  it("does not call a dialog good that Slack would not check", async ({ open }) => {
    const slack = await open();
    slack.faults.always("blocks.validate", { error: "unknown_method" });
    const { skipped, failed } = await doctor(slack);
    expect([skipped, failed]).toEqual([["Dialog blocks"], {}]);
  });

  it("names what it cannot remove, and removes the rest", async ({ open }) => {
    const slack = await open();
    slack.faults.always("conversations.archive", { error: "restricted_action" });
    const { failed } = await doctor(slack);
    const left = leftIn(slack) as { name: string }[];
    expect(left).toMatchObject([{ is_private: true }]);
    expect(failed).toEqual(
      saying(["Archiving", /stay open/], ["Clean-up", RegExp(`#${left[0].name} by hand`)]),
    );
  });

  it.for<[string, Fault]>([
    ["chat.postMessage", "lost_answer"],
    ["chat.postMessage", "error_after_write"],
    ["chat.startStream", "lost_answer"],
    ["conversations.create", "lost_answer"],
    ["conversations.create", "error_after_write"],
    ["chat.delete", "rate_limited"],
  ])("cleans up after %s meets %s", async ([method, fault], { open }) => {
    const slack = await open();
    slack.faults.next(method, fault);
    expect((await doctor(slack)).passed).toContain("Clean-up");
    expect(leftIn(slack)).toEqual([]);
  });

  it.for(["chat.appendStream", "files.upload", "files.completeUploadExternal", "conversations.create"])(
    "begins nothing more and cleans up when it is stopped during %s",
    async (during, { open }) => {
      const slack = await open();
      const { passed, failed } = await doctor(slack, "operations", stopDuring(slack, during));
      expect(failed).toEqual(saying(["Live trial", /stopped/]));
      expect(passed).not.toContain("Invitation");
      expect(leftIn(slack)).toEqual([]);
    },
  );

  it("cleans up on Ctrl-C, and still prints its JSON", async ({ open }) => {
    const slack = await open();
    const dir = writeFolder({ "threadrun.yml": { roles: { admin: { users: ["U0ADMIN"] } } } });
    // The address is refused as it is read, so no database is started.
    const env = { ...slack.env(), MONGODB_URI: "none" };
    const { child, ended } = spawnCli(dir, ["doctor", "--live", "#operations", "--json"], env);
    slack.faults.hook = ({ method }: Call) =>
      method === "conversations.invite" && child.kill("SIGINT") ? { delayMs: 500 } : undefined;

    const { code, stdout } = await ended;

    expect(code).toBe(1);
    expect(JSON.parse(stdout).checks.slice(-3)).toMatchObject([
      { name: "Invitation", ok: true },
      { name: "Live trial", ok: false },
      { name: "Clean-up", ok: true },
    ]);
    expect(leftIn(slack)).toEqual([]);
  });
});
