// A Git worktree and a branch for each task, so that tasks neither meet each other nor touch the checkout.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { CHANGES_LIMIT, type ReportBody } from "../api/worker-schemas.js";
import type { Env } from "../project/variables.js";

export interface Worktree {
  /** Where the command runs: the worktree's counterpart of the worker's own folder. */
  folder: string;
  isNew: boolean;
  /** All that differs from the commit that the task began on, whether it is committed, staged or new. */
  changes: () => Promise<ReportBody<"changes">>;
}

type Git = (...args: string[]) => Promise<string>;

/** Git keeps what is under refs/worktree apart for each worktree. */
const BASE = "refs/worktree/threadrun-base";
/** Written when a pass ends and removed when one begins, so its age is how long the worktree has been idle. */
const INDEX = "threadrun-index";
const KEPT_FOR = 7 * 24 * 3600_000;
/** JSON makes a diff longer, and its report must still fit. */
const MOST_DIFF_BYTES = CHANGES_LIMIT / 2;

const gitIn =
  (cwd: string, env: Env): Git =>
  async (...args) => {
    try {
      const all = ["-c", "core.quotePath=false", ...args];
      return (await promisify(execFile)("git", all, { cwd, env, maxBuffer: MOST_DIFF_BYTES })).stdout;
    } catch (cause) {
      const { code, stderr, message } = cause as NodeJS.ErrnoException & { stderr?: string };
      if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
        throw new Error("It is over 2 MiB. Split the task, or list generated files in .gitignore.", {
          cause,
        });
      throw new Error(`git ${args[0]} failed: ${stderr?.trim() || message}`, { cause });
    }
  };

/** A task's id may be `roll[3].fix`, which no branch can be called. The digest keeps such names apart. */
function nameOf(run: string, task: string): string {
  const name = `${run}-${task}`;
  const plain = name.replace(/[^\w-]+/g, "-").slice(0, 80);
  return plain === name ? name : `${plain}-${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}

export class Repository {
  private constructor(
    private readonly root: string,
    private readonly gitFolder: string,
    private readonly subfolder: string,
    private readonly env: Env,
  ) {}

  static async at(dir: string, env: Env): Promise<Repository> {
    const where = ["--show-toplevel", "--git-common-dir", "--show-prefix", "--verify", "HEAD"];
    const found = await gitIn(dir, env)("rev-parse", ...where).catch((cause: Error) => {
      const fix = "Give --dir a checkout that has a commit.";
      throw new Error(`--worktree needs a Git repository at ${dir}. ${fix} ${cause.message}`, { cause });
    });
    const [root = "", gitFolder = "", subfolder = ""] = found.split("\n");
    return new Repository(root, resolve(dir, gitFolder), subfolder, env);
  }

  /** A task that comes again, for changes or for another try, finds its worktree as it left it. */
  async worktreeFor(run: string, task: string): Promise<Worktree> {
    const name = nameOf(run, task);
    const { branch, top, env, index } = this.placesOf(name);
    await rm(index, { force: true });
    const isNew = !existsSync(top);
    if (isNew) {
      const git = gitIn(this.root, this.env);
      const hasBranch = await git("branch", "--list", branch);
      await git("worktree", "add", "--force", top, ...(hasBranch ? [branch] : ["-b", branch]));
    }
    const git = gitIn(top, env);
    if (!(await git("for-each-ref", BASE))) {
      const base = await gitIn(this.root, this.env)("merge-base", "HEAD", branch);
      await git("update-ref", BASE, base.trim());
    }
    return {
      folder: resolve(top, this.subfolder),
      isNew,
      async changes() {
        const tree = await treeIn(top, env, index);
        // Unlike `git diff`, this heeds no setting that changes how a diff looks, so the diff always applies.
        const compare = ["diff-tree", "--patch", "--binary", "--find-renames", BASE, tree];
        return { branch, tree, folder: top, diff: await git(...compare) };
      },
    };
  }

  /** Removes the worktrees that have been idle for a week, and whose files are all on their branch. */
  async removeSpent(): Promise<void> {
    const git = gitIn(this.root, this.env);
    for (const name of await readdir(`${this.root}.worktrees`)) {
      const { branch, top, env, index } = this.placesOf(name);
      try {
        if (Date.now() - (await stat(index)).mtimeMs < KEPT_FOR) continue;
        const committed = (await git("rev-parse", `refs/heads/${branch}^{tree}`)).trim();
        if (committed === (await treeIn(top, env, index))) await git("worktree", "remove", "--force", top);
      } catch {
        // It is in use, locked, or not one of ours, and so it stays.
      }
    }
  }

  private placesOf(name: string): { branch: string; top: string; env: Env; index: string } {
    // Beside the checkout, where neither its tools nor its .gitignore need know of it.
    const top = join(`${this.root}.worktrees`, name);
    const gitFolder = join(this.gitFolder, "worktrees", name);
    // The agent can rewrite its worktree's .git file, and so have Git run programs of its choice here.
    const env = { ...this.env, GIT_DIR: gitFolder, GIT_WORK_TREE: top };
    return { branch: `threadrun/${name}`, top, env, index: join(gitFolder, INDEX) };
  }
}

/** An index of its own takes in new files, and leaves alone what the agent has staged. */
async function treeIn(top: string, env: Env, index: string): Promise<string> {
  const git = gitIn(top, { ...env, GIT_INDEX_FILE: index });
  await rm(`${index}.lock`, { force: true });
  await git("read-tree", "HEAD");
  await git("add", "--all");
  return (await git("write-tree")).trim();
}
