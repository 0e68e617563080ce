// `threadrun serve` from the build that is named, with higher limits. At Slack's own, a thousand threads would take over an hour.
import { pathToFileURL } from "node:url";

const load = (path) => import(pathToFileURL(`${process.argv[2]}/${path}`).href);
const { slackLimits } = await load("bot/delivery/slack/rate-limiter.js");
const { runServe } = await load("src/commands/serve.js");

const limits = Object.entries(slackLimits).map(([method, calls]) => [method, calls * 200]);
process.exit(await runServe({ dir: process.cwd() }, Object.fromEntries(limits)));
