import { type Dirent, readFileSync, statSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { formatProblem, type Problem } from "../../engine/workflow/document.js";
import { MOST_FILE_CHARACTERS } from "../../engine/workflow/yaml.js";

export class ProjectError extends Error {
  override readonly name = "ProjectError";

  constructor(readonly problems: Problem[]) {
    super(problems.map(formatProblem).join("\n"));
  }
}

export const fileError = (file: string, message: string): ProjectError =>
  new ProjectError([{ file, line: 1, message }]);

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Throws a ProjectError that calls the file `name`. */
export async function readText(path: string, name = path): Promise<string> {
  try {
    if ((await stat(path)).size <= MOST_FILE_CHARACTERS) return utf8.decode(await readFile(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
      throw fileError(name, "The file's encoding is not UTF-8. Save it as UTF-8.");
    throw fileError(
      name,
      `The file cannot be read (${code}). Check that it is a file, and that this user may read it.`,
    );
  }
  throw fileError(name, `The file is over the limit of ${MOST_FILE_CHARACTERS / 1e6} MB. Split it.`);
}

const MOST_NAMED_FILE_BYTES = 64 * 2 ** 20;

/** A file that threadrun.yml names, and another program wrote. Throws words that read on from "cannot be used:". */
export function readNamedFile(dir: string, file: string): string {
  if (/^https?:/i.test(file)) throw new Error("it is an address. Save the file in the project folder.");
  const path = resolve(dir, file);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error("there is no such file. Give its path from the project folder.");
  if (stats.size > MOST_NAMED_FILE_BYTES)
    throw new Error(`it is over the limit of ${MOST_NAMED_FILE_BYTES / 2 ** 20} MB. Keep only what you use.`);
  const bytes = readFileSync(path);
  // PowerShell saves as UTF-16.
  return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes);
}

/** A missing folder is empty. */
export async function entriesIn(dir: string, folder = "."): Promise<Dirent[]> {
  try {
    return await readdir(join(dir, folder), { withFileTypes: true });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return [];
    throw fileError(
      folder,
      `The folder cannot be read (${code}). Check that it is a folder, and that this user may read it.`,
    );
  }
}

/** Sorted paths from `dir`, such as "tests/deploy.yml". Hidden files are editors' leftovers. */
export async function yamlFilesIn(dir: string, folder: string): Promise<string[]> {
  const names = (await entriesIn(dir, folder)).map(({ name }) => name);
  return names
    .filter((name) => /^[^.].*\.ya?ml$/i.test(name))
    .sort()
    .map((name) => `${folder}/${name}`);
}
