import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import type { Redactor } from "../secrets.js";
import { type Passage, PassageIndex } from "./passage-index.js";

const TEXT_FILE = /\.(md|markdown|mdx|txt|text|rst|adoc|csv)$/i;
const MAX_FILE_BYTES = 5 * 2 ** 20;
const PASSAGE_LENGTH = 1200;

/** How long the folder is taken to be unchanged. */
const FRESH_FOR = 5000;

interface Document {
  /** Size and time of change. */
  version: string;
  text: string;
  passages: Passage[];
}

interface Found {
  path: string;
  file: string;
  version: string;
}

/** Cuts before each heading, and else at the last line or word that fits. */
function passagesOf(path: string, whole: string): Passage[] {
  const passages: Passage[] = [];
  const pieces = new RegExp(
    String.raw`[^]{1,${PASSAGE_LENGTH}}(?:$|\n)|[^]{1,${PASSAGE_LENGTH}}\s|[^]{1,${PASSAGE_LENGTH}}`,
    "gu",
  );
  let offset = 0;
  for (const section of whole.split(/^(?=#{1,6} )/m)) {
    const heading = /^#{1,6} (.{0,200})/.exec(section)?.[1] ?? "";
    for (const text of section.match(pieces) ?? []) {
      if (text.trim()) passages.push({ id: `${path}#${offset}`, path, heading, text, offset });
      offset += Buffer.byteLength(text);
    }
  }
  return passages;
}

/** One folder of documents, searchable by passage. It follows the folder, reading only what has changed. */
export class KnowledgeBase {
  /** By path, which begins with the base's name. Reading goes through this, never to a path that a model gave. */
  readonly documents = new Map<string, Document>();
  private readonly passages = new Map<string, Passage>();
  private readonly index = new PassageIndex();
  private updating?: Promise<void>;
  private freshUntil = 0;

  constructor(
    private readonly name: string,
    private readonly folder: string,
    private readonly redactor: Redactor,
    private readonly logger: Logger,
  ) {}

  async update(): Promise<void> {
    if (Date.now() < this.freshUntil) return;
    await (this.updating ??= this.read().finally(() => (this.updating = undefined)));
  }

  search(query: string, count: number): (Passage & { score: number })[] {
    return this.index
      .best(query, count)
      .map(({ id, score }) => ({ ...(this.passages.get(id as string) as Passage), score }));
  }

  private async read(): Promise<void> {
    const root = await realpath(this.folder);
    const found = await this.scan(root, this.name, [root]);
    const present = new Set(found.map(({ path }) => path));
    for (const path of this.documents.keys()) if (!present.has(path)) this.forget(path);
    for (const { path, file, version } of found) {
      if (this.documents.get(path)?.version === version) continue;
      const text = this.redactor.text(new TextDecoder().decode(await readFile(file)));
      const passages = passagesOf(path, text);
      this.forget(path);
      this.documents.set(path, { version, text, passages });
      for (const passage of passages) {
        this.passages.set(passage.id, passage);
        this.index.add(passage);
        // Indexing a long document must not hold up clicks and heartbeats.
        if (this.passages.size % 100 === 0) await setImmediate();
      }
    }
    this.freshUntil = Date.now() + FRESH_FOR;
  }

  private forget(path: string): void {
    for (const passage of this.documents.get(path)?.passages ?? []) {
      this.index.remove(passage);
      this.passages.delete(passage.id);
    }
    this.documents.delete(path);
  }

  /** `trail` holds the real folders from the root down. A link is followed only within the root, and never up. */
  private async scan(folder: string, prefix: string, trail: string[]): Promise<Found[]> {
    const entries = (await readdir(folder, { withFileTypes: true })).filter(
      ({ name }) => !name.startsWith("."),
    );
    const found = entries.map(async (entry): Promise<Found[]> => {
      const [path, given] = [`${prefix}/${entry.name}`, join(folder, entry.name)];
      const file = entry.isSymbolicLink() ? await realpath(given).catch(() => "") : given;
      if (!file.startsWith(trail[0] + sep) || trail.includes(file)) return [];
      const facts = await stat(file);
      if (facts.isDirectory()) return this.scan(file, path, [...trail, file]);
      if (!facts.isFile() || !TEXT_FILE.test(path)) return [];
      if (facts.size <= MAX_FILE_BYTES) return [{ path, file, version: `${facts.size} ${facts.mtimeMs}` }];
      this.logger.warn(
        `knowledge/${path} is left out, as it is larger than ${MAX_FILE_BYTES / 2 ** 20} MB. Split it.`,
      );
      return [];
    });
    return (await Promise.all(found)).flat();
  }
}
