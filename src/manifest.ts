import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import type { Config } from "../engine/config.js";
import type { PlaygroundOptions } from "../playground/index.js";
import { packageRoot } from "./package-root.js";

interface Manifest {
  features: {
    slash_commands: { command: string; description: string; usage_hint?: string }[];
    shortcuts: PlaygroundOptions["shortcuts"];
  };
  oauth_config: { scopes: { bot: string[] } };
  settings: { event_subscriptions: { bot_events: string[] } };
}

/** Installs the app in the playground as Slack would from manifest.yml, so that it is granted no more there. */
export function installedApp({ runCommand, runsCommand }: Config["slack"]): PlaygroundOptions {
  const { features, oauth_config, settings } = parse(
    readFileSync(join(packageRoot, "manifest.yml"), "utf8"),
  ) as Manifest;
  return {
    scopes: oauth_config.scopes.bot,
    events: settings.event_subscriptions.bot_events,
    shortcuts: features.shortcuts,
    commands: features.slash_commands.map((entry) => ({
      ...entry,
      command: entry.command === "/run" ? runCommand : runsCommand,
    })),
  };
}
