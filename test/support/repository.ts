import { execFileSync } from "node:child_process";
import { type Files, writeFolder } from "./folder.js";

/** Commits the files in a new Git repository at `dir`, and gives the function that runs Git there. */
export function makeRepository(files: Files, dir: string) {
  writeFolder(files, dir);
  const git = (...args: string[]) => execFileSync("git", args, { cwd: dir, encoding: "utf8" }).trim();
  git("init", "--quiet", "--initial-branch=main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  git("config", "commit.gpgSign", "false");
  git("add", "--all");
  git("commit", "--quiet", "--message", "Start");
  return git;
}
