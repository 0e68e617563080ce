import { lstat, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { packageRoot } from "../package-root.js";
import { yamlFilesIn } from "../project/files.js";

/** The first two examples alone: a new project must start before it has a model or servers of its own. */
async function starterFiles(): Promise<Map<string, string>> {
  const read = (path: string): Promise<string> => readFile(join(packageRoot, path), "utf8");
  const example = async (path: string): Promise<string> =>
    (await read(`examples/${path}`)).replace("$schema=../", "$schema=");
  const config = (await example("threadrun.yml"))
    .replace(/^models:\n( .*\n)+/m, commentedOut)
    .replace(/\n *# The rest of this file .*/s, "");
  const files = new Map([
    ["threadrun.yml", config],
    // npm leaves any .gitignore out of a package, so this one cannot be copied.
    [".gitignore", ".env\n.threadrun/\nnode_modules/\nfiles/notice-*.md\n"],
    ["manifest.yml", await read("manifest.yml")],
  ]);
  for (const path of ["workflows/announce.yml", "workflows/assistant.yml", "files/style.md", ".env.example"])
    files.set(path, await example(path));
  for (const path of await yamlFilesIn(join(packageRoot, "examples"), "tests")) {
    if (/^tests\/(announce|assistant)/.test(path)) files.set(path, await example(path));
  }
  for (const name of await readdir(join(packageRoot, "schemas"))) {
    if (name.endsWith(".json")) files.set(`schemas/${name}`, await read(`schemas/${name}`));
  }
  return files;
}

const commentedOut = (lines: string): string => lines.replace(/^(?=.)/gm, "# ");

const exists = (path: string): Promise<boolean> =>
  lstat(path).then(
    () => true,
    () => false,
  );

/** Never overwrites. */
export async function runInit({ dir }: { dir: string }): Promise<number> {
  for (const [name, content] of await starterFiles()) {
    const path = join(dir, name);
    if ((await exists(path)) || (await exists(path.replace(/\.yml$/, ".yaml")))) {
      const reminder = name === ".gitignore" ? "; make sure that it lists .env and .threadrun/" : "";
      console.log(`Kept    ${name} (already there${reminder})`);
      continue;
    }
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content, { flag: "wx" });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      console.error(
        `Cannot write ${resolve(path)} (${code}). Name a folder that you may write to with --dir.`,
      );
      return 1;
    }
    console.log(`Created ${name}`);
  }
  console.log(`
Next, in ${resolve(dir)}:
  threadrun dev     opens a local Slack; type /run announce there, or mention @Threadrun
  threadrun serve   uses your workspace, once you have made an app from manifest.yml and put its tokens in .env

The manual and more examples start at ${join(packageRoot, "README.md")}`);
  return 0;
}
