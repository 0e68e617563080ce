// Every command is imported only when it runs, so that `check` does not wait for Slack's libraries to load.
import { resolve } from "node:path";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import type { WorkerOptions } from "./commands/worker.js";
import { UsageError } from "./commands/usage-error.js";
import { version } from "./version.js";

type Action<Options> = (options: Options & { dir: string }, ...operands: never[]) => Promise<number>;

let exitCode = 0;

/** Hands an action its options first, `dir` among them, and takes its result as the exit code. */
function run<Options>(action: Action<Options>): (this: Command) => Promise<void> {
  return async function () {
    const options = this.optsWithGlobals<Options & { dir: string }>();
    exitCode = await action({ ...options, dir: resolve(options.dir) }, ...(this.processedArgs as never[]));
  };
}

function count(typed: string): number {
  if (!/^[1-9]\d*$/.test(typed)) throw new InvalidArgumentError("Use a whole number above 0.");
  return Number(typed);
}

/** In any letter case. The first is the default. */
function choice(flags: string, description: string, choices: string[]): Option {
  const option = new Option(flags, description).choices(choices).default(choices[0]);
  return option.argParser((typed) => {
    if (!choices.includes(typed.toLowerCase()))
      throw new InvalidArgumentError(`Use one of: ${choices.join(", ")}.`);
    return typed.toLowerCase();
  });
}

const json = (): Option => new Option("--json", "print JSON");

const program = new Command("threadrun")
  .description("Let AI agents do real work under people's control, from Slack.")
  .version(version)
  .option("--dir <folder>", "the project folder", ".")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see how the command is used.")
  .exitOverride();

const command = (name: string, description: string, parent = program): Command =>
  parent.command(name).description(description);

command("init [folder]", "Write a starter project and its Slack manifest").action(
  run(async ({ dir }, folder: string = ".") =>
    (await import("./commands/init.js")).runInit({ dir: resolve(dir, folder) }),
  ),
);

command("dev", "Try the project in the playground, without a Slack workspace").action(
  run(async (options) => (await import("./commands/dev.js")).runDev(options)),
);

command("serve", "Run everything against Slack").action(
  run(async (options) => (await import("./commands/serve.js")).runServe(options)),
);

command("check", "Validate the config and the workflows")
  .addOption(json())
  .option("--online", "also ask the MCP servers about their tools")
  .action(run(async (options) => (await import("./commands/check.js")).runCheck(options)));

command("test [filters...]", "Run the workflow tests in tests/")
  .addOption(json())
  .option("--junit <file>", "also write a JUnit report")
  .action(
    run(async (options, filters: string[]) =>
      (await import("./commands/test.js")).runTests({ ...options, filters }),
    ),
  );

command("doctor", "Try Slack, the database, the models and the MCP servers")
  .addOption(json())
  .option("--live <channel>", "also try messages, streams, files and a private channel, there in Slack")
  .action(run(async (options) => (await import("./commands/doctor.js")).runDoctor(options)));

command("run <workflow> [inputs...]", "Start a run on a server, with inputs as name=value")
  .option("--for <person>", "the Slack id or email of the person on whose behalf it asks")
  .option("--channel <channel>", "the id or name of the channel for its thread")
  .option("--environment <name>", "where it runs")
  .option("--key <text>", "a repeat with the same key gets the same run (default: a new one)")
  .option("--wait", "show its progress, and exit with 0 only if it completes")
  .addOption(json())
  .action(
    run(async (options, name: string, pairs: string[]) =>
      (await import("./commands/run.js")).runRun(name, pairs, options),
    ),
  );

const runs = command("runs", "Look at or cancel runs, straight from the database");

command("list", "List runs, newest first", runs)
  .addOption(json())
  .option("--workflow <name>", "only runs of this workflow")
  .option("--status <status>", 'only runs with this status, or "active"')
  .option("--source <source>", "only runs that were started this way")
  .option("--tag <tag>", "only runs with this tag")
  .addOption(new Option("--test [boolean]", "only test runs, or with false only real ones").preset("true"))
  .option("--archived", "archived runs in place of the others")
  .option("--limit <number>", "the most to list", count)
  .option("--cursor <cursor>", "go on after an earlier page")
  .action(run(async (options) => (await import("./commands/runs.js")).runList(options)));

command("show <id>", "Show a run and its tasks", runs)
  .addOption(json())
  .action(run(async (options, id: string) => (await import("./commands/runs.js")).runShow(id, options)));

command("cancel <id>", "Cancel a run", runs).action(
  run(async (options, id: string) => (await import("./commands/runs.js")).runCancel(id, options)),
);

command("delete <id>", "Delete a run that has ended or is set aside", runs)
  .option("--force", "also if the outcome of a write is still unknown")
  .action(run(async (options, id: string) => (await import("./commands/runs.js")).runDelete(id, options)));

command("export <id>", "Print all that is stored about a run", runs)
  .addOption(json().conflicts("asTest"))
  .option("--as-test", "print it as a workflow test")
  .action(run(async (options, id: string) => (await import("./commands/runs.js")).runExport(id, options)));

command("fire", "Give a webhook an event, with no signature, to try its triggers")
  .argument("<webhook>", "a name under webhooks in threadrun.yml")
  .argument("<file>", "the event's JSON, or - for stdin")
  .option("--header <header...>", 'such as "x-github-event: push"')
  .action(
    run(async (options, webhook: string, file: string) =>
      (await import("./commands/fire.js")).runFire(webhook, file, options),
    ),
  );

command("pause", "Hold every tool call that is not a read, on every process")
  .option("--reason <text>", "why, for the people who are kept waiting")
  .action(run(async (options) => (await import("./commands/pause.js")).runPause(options)));

command("unpause", "Let the held tool calls go").action(
  run(async (options) => (await import("./commands/pause.js")).runUnpause(options)),
);

command(
  "export",
  "Print the audit record",
  command("audit", "Work with the record of decisions and tool calls"),
)
  .addOption(choice("--format <format>", "how to print it", ["jsonl", "csv"]))
  .addOption(json().conflicts("format"))
  .option("--run <id>", "only this run")
  .option("--workflow <name>", "only this workflow")
  .option("--type <type>", "only decision, invocation or workflow")
  .option("--user <id>", "only what this person started, decided or authorised")
  .option("--since <time>", "from this time")
  .option("--until <time>", "before this time")
  .action(
    run<{ format: "jsonl" | "csv" }>(async (options) =>
      (await import("./commands/audit.js")).runAuditExport(options),
    ),
  );

command("worker <command...>", "Claim worker tasks and run a command for each; put -- before the command")
  .requiredOption("--pool <name>", "the pool whose tasks to claim")
  .option("--name <name>", "how the worker is shown (default: host name and process id)")
  .option("--capability <names...>", "what it can do, which a task may require")
  .addOption(choice("--format <format>", "what the command speaks", ["text", "acp", "claude", "codex"]))
  .option("--worktree", "give each task its own Git worktree and branch")
  .option("--once", "exit after one task")
  .action(
    run<WorkerOptions>(async (options, argv: [string, ...string[]]) =>
      (await import("./commands/worker.js")).runWorker(argv, options),
    ),
  );

/** Resolves to the exit code: 0 on success, 1 on failure, 2 on bad usage. */
export async function runCli(argv: string[]): Promise<number> {
  try {
    await program.parseAsync(argv);
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    console.error(process.env.LOG_LEVEL === "debug" ? error : (error as Error).message);
    return error instanceof UsageError ? 2 : 1;
  }
}
