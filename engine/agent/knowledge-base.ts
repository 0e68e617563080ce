import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { convert, type Converted } from "../documents/convert.js";
import type { Redactor } from "../secrets.js";
import { type Passage, PassageIndex } from "./passage-index.js";

/** The old Office formats are here so that people learn why they are not searched. */
const DOCUMENT = /\.(pdf|docx?|docm|xlsx?|xlsm)$/i;
const TEXT_FILE = /\.(md|markdown|mdx|txt|text|rst|adoc|csv|tsv)$/i;
const MOST_DOCUMENT_MB = 50;
const MOST_TEXT_MB = 5;
const PASSAGE_LENGTH = 1200;

/** How long the folder is taken to be unchanged. */
const FRESH_FOR = 5000;

interface Document {
  /** Size and time of change. */
  version: string;
  text: string;
  passages: Passage[];
  /** Why it has no text. */
  problem?: string;
}

interface Found {
  path: string;
  file: string;
  version: string;
  size: number;
}

async function textIn({ path, file, size }: Found): Promise<Converted> {
  const most = DOCUMENT.test(path) ? MOST_DOCUMENT_MB : MOST_TEXT_MB;
  if (size > most * 2 ** 20) return { problem: `is larger than ${most} MB. Split it` };
  const converted = await convert(path, await readFile(file));
  const isTooLong = "text" in converted && converted.text.length > MOST_TEXT_MB * 2 ** 20;
  return isTooLong ? { problem: `has more than ${MOST_TEXT_MB} MB of text. Split it` } : converted;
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

  /** Each file that has no text, and why. */
  unread(): string[] {
    return [...this.documents].flatMap(([path, { problem }]) => (problem ? `${path} ${problem}` : []));
  }

  private async read(): Promise<void> {
    const root = await realpath(this.folder);
    const found = await this.scan(root, this.name, [root]);
    const present = new Set(found.map(({ path }) => path));
    for (const path of this.documents.keys()) if (!present.has(path)) this.forget(path);
    for (const entry of found) {
      const { path, version } = entry;
      if (this.documents.get(path)?.version === version) continue;
      const converted = await textIn(entry);
      const problem = "problem" in converted ? converted.problem : undefined;
      if (problem) this.logger.warn(`knowledge/${path} is left out, as it ${problem}.`);
      const text = "text" in converted ? this.redactor.text(converted.text) : "";
      const passages = passagesOf(path, text);
      this.forget(path);
      this.documents.set(path, { version, text, passages, problem });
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
      // Office keeps a lock file, `~$name`, beside a document that is open.
      ({ name }) => !name.startsWith(".") && !name.startsWith("~$"),
    );
    const found = entries.map(async (entry): Promise<Found[]> => {
      const [path, given] = [`${prefix}/${entry.name}`, join(folder, entry.name)];
      const file = entry.isSymbolicLink() ? await realpath(given).catch(() => "") : given;
      if (!file.startsWith(trail[0] + sep) || trail.includes(file)) return [];
      const facts = await stat(file);
      if (facts.isDirectory()) return this.scan(file, path, [...trail, file]);
      if (!facts.isFile() || !(TEXT_FILE.test(path) || DOCUMENT.test(path))) return [];
      return [{ path, file, size: facts.size, version: `${facts.size} ${facts.mtimeMs}` }];
    });
    return (await Promise.all(found)).flat();
  }
}
