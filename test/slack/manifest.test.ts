import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { START_SHORTCUT } from "../../bot/start/listen.js";

const manifest = parse(readFileSync("manifest.yml", "utf8"));
const events: string[] = manifest.settings.event_subscriptions.bot_events;

const source = ["bot", "jobs", "src"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${String(file)}`))
  .filter((file) => file.endsWith(".ts"))
  .map((file) => readFileSync(file, "utf8"))
  .join("\n");

/** By method or event, as Slack documents them for the kinds of channel that the bot uses them on. */
const scopesFor: [RegExp, string[]][] = [
  [/^(auth\.test|apps\.connections|blocks\.validate|views\.|chat\.getPermalink|app_home_opened)/, []],
  [/^chat\./, ["chat:write"]],
  [/^conversations\.(create|invite|kick|archive)$/, ["groups:write"]],
  [/^(conversations\.(info|members)|member_\w+_channel)$/, ["channels:read", "groups:read"]],
  [/^conversations\.(history|replies)$/, ["channels:history", "groups:history", "im:history"]],
  [/^users\.conversations$/, ["channels:read", "groups:read", "im:read"]],
  [/^conversations\.open$/, ["im:write"]],
  [/^(users\.(info|list)|user_change)$/, ["users:read"]],
  [/^users\.lookupByEmail$/, ["users:read.email"]],
  [/^(usergroups\.(users\.)?list$|subteam_)/, ["usergroups:read"]],
  [/^files\.info$/, ["files:read"]],
  [/^files\.(getUploadURLExternal|completeUploadExternal|uploadV2|delete)$/, ["files:write"]],
  [/^app_mention$/, ["app_mentions:read"]],
  [/^channel_/, ["channels:read"]],
  [/^group_/, ["groups:read"]],
  [/^message\.channels$/, ["channels:history"]],
  [/^message\.groups$/, ["groups:history"]],
  [/^message\.im$/, ["im:history"]],
];

/** Every name in the source that is a method of Slack's client. */
async function methodsCalled(): Promise<string[]> {
  const { WebClient } = await import("@slack/web-api");
  const client: any = new WebClient();
  const names = source.replace(/\s+\./g, ".").matchAll(/(?=\b([a-z]+(?:\.[a-zA-Z0-9]+){1,2})\s*[("])/g);
  const isMethod = (name: string) => {
    const [family = "", ...path] = name.split(".");
    return (
      Object.hasOwn(client, family) &&
      path.reduce((part, key) => part?.[key], client[family])?.name === "bound apiCall"
    );
  };
  return [...new Set([...names].map(([, name]) => name!))].filter(isMethod);
}

test("the manifest asks for exactly the scopes that the code needs", async () => {
  const methods = await methodsCalled();
  expect(methods).toContain("usergroups.users.list");
  const needed = [...methods, ...events].flatMap(
    (name) => scopesFor.find(([pattern]) => pattern.test(name))?.[1] ?? [`(add ${name} to this test)`],
  );
  expect(manifest.oauth_config.scopes.bot).toEqual([...new Set(["commands", ...needed])].sort());
});

test("every event and shortcut in the manifest has a listener", () => {
  expect(events.filter((event) => !source.includes(`"${event.split(".")[0]}"`))).toEqual([]);
  expect(manifest.features.shortcuts.map((shortcut: any) => shortcut.callback_id)).toEqual([START_SHORTCUT]);
});
