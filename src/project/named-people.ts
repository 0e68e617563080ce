import { eventTriggersOf, userOf } from "../../engine/workflow/event-triggers.js";
import { isTemplate } from "../../engine/workflow/expression.js";
import { stringsIn } from "../../engine/workflow/json.js";
import type { Project } from "./load.js";

export interface Named {
  name: string;
  isGroup: boolean;
  /** The role or the key that it stands under, such as `admin` or `approvers`. */
  part: string;
  file: string;
}

/** Under these, `users` and `groups` are somebody's data. */
const dataKeys = new Set<unknown>(["with", "pin", "inputs", "fields", "output"]);

/** The ids and emails that API tokens, triggers and schedules act as. */
export const programAccounts = ({ config, workflows }: Pick<Project, "config" | "workflows">): string[] => [
  ...config.api.tokens.map(({ user }) => user),
  ...workflows.flatMap(({ workflow }) => [
    ...eventTriggersOf(workflow).map((trigger) => userOf(trigger, config.webhooks)),
    ...workflow.schedules.map(({ as }) => as),
  ]),
];

/** Every user and group that the project spells out; not those that an expression yields. */
export function namedPeople({ config, workflows }: Pick<Project, "config" | "workflows">): Named[] {
  const { roles, workerPools, api } = config;
  const tokens = { users: api.tokens.map(({ user }) => user) };
  const files: [string, object][] = [
    ["threadrun.yml", { roles, workerPools, tokens }],
    ...workflows.map(({ file, workflow }): [string, object] => [file, workflow]),
  ];
  return files.flatMap(([file, content]) =>
    stringsIn(content).flatMap(({ text, path }) => {
      const list = path.at(-2);
      const isPeople = (list === "users" || list === "groups") && !path.some((key) => dataKeys.has(key));
      if (!isPeople || isTemplate(text)) return [];
      return { name: text, isGroup: list === "groups", part: String(path.at(-3)), file };
    }),
  );
}
