import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "yaml";
import { copyExamples } from "../support/examples.js";
import { people, startTestProduct, type TestProductOptions, tokenOf } from "../support/product.js";

/** Shipped workflows, with their servers and runbooks. Only the model and the API tokens are the tests' own. */
export async function startExample(
  workflows: string | string[],
  servers: string[],
  {
    config,
    adapt = (server) => server,
    ...options
  }: TestProductOptions & { adapt?: (server: any) => object },
) {
  const dir = copyExamples();
  for (const file of readdirSync(join(dir, "workflows"))) {
    if (![workflows].flat().includes(basename(file, ".yml"))) rmSync(join(dir, "workflows", file));
  }
  const { mcpServers: all, roles } = parse(readFileSync(join(dir, "threadrun.yml"), "utf8"));
  const mcpServers = Object.fromEntries(servers.map((name) => [name, adapt(all[name])]));
  const webhooks = { alerts: { as: people.initiator, verify: { bearer: tokenOf(people.initiator) } } };
  const product = await startTestProduct({
    ...options,
    dir,
    config: { mcpServers, roles, webhooks, ...config },
  });

  return Object.assign(product, {
    /** A record of the example servers, if there is one. */
    stored(name: string) {
      const path = join(dir, "state", `${name}.json`);
      return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
    },
    cardOf: (run: string) =>
      product.slack.waitFor(`the card of ${run}`, () =>
        product.slack
          .messages()
          .find(
            ({ thread_ts, ts, blocks }) =>
              (thread_ts ?? ts) === ts && JSON.stringify(blocks ?? []).includes(`Run \`${run}\``),
          ),
      ),
    /** Presses a button in the run's thread. */
    async press(person: string, label: string, run: string) {
      const actor = product.slack.as(person);
      await actor.click(label, await actor.waitForButton(label, { in: await this.cardOf(run) }));
    },
  });
}

export type Example = Awaited<ReturnType<typeof startExample>>;
