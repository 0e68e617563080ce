// Commits a worker's reviewed files to its branch, in the repository at state/app.
import { execFileSync } from "node:child_process";
import { z } from "zod";
import { serve, statePath } from "./local.mjs";

const git = (...args) => execFileSync("git", args, { cwd: statePath("app"), encoding: "utf8" }).trim();

serve("git", {
  commit: {
    description: "Makes a tree the next commit of a task's branch, unless the branch has it already.",
    input: {
      branch: z.string().regex(/^threadrun\/[\w-]+$/),
      tree: z.string().regex(/^[\da-f]{40,64}$/),
      message: z.string(),
    },
    run({ branch, tree, message }) {
      const ref = `refs/heads/${branch}`;
      const tip = git("rev-parse", ref);
      if (git("rev-parse", `${tip}^{tree}`) === tree) return { branch, commit: tip };
      const commit = git("commit-tree", tree, "-p", tip, "-m", message);
      git("update-ref", ref, commit, tip);
      return { branch, commit };
    },
  },
});
