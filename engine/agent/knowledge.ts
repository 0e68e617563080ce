import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { textOf } from "../documents/texts.js";
import type { BuiltinResult } from "../rules/commands.js";
import type { Redactor } from "../secrets.js";
import { folded } from "./files.js";
import { KnowledgeBase } from "./knowledge-base.js";
import { type Paging, readPage, refusal } from "./pages.js";

const MOST_PASSAGES = 8;
const MOST_UNREAD_NAMED = 3;

/** Each word costs a pass over the passages that have it. */
const LONGEST_QUERY = 500;

export async function knowledgeBasesIn(dir: string): Promise<string[]> {
  const entries = await readdir(join(dir, "knowledge"), { withFileTypes: true }).catch(() => []);
  return entries.filter((entry) => !entry.isFile() && !entry.name.startsWith(".")).map(({ name }) => name);
}

/** The project's knowledge. Each method reaches only the bases that it is given. */
export class Knowledge {
  private readonly bases = new Map<string, KnowledgeBase>();

  constructor(
    private readonly dir: string,
    private readonly redactor: Redactor,
    private readonly logger: Logger,
  ) {}

  async search(linked: string[], query: string, { pageBytes }: Paging): Promise<BuiltinResult> {
    const bases = await this.open(linked);
    const found = bases
      .flatMap((base) => base.search(query.slice(0, LONGEST_QUERY), MOST_PASSAGES))
      .sort((a, b) => b.score - a.score);
    let text = "";
    for (const passage of found.slice(0, MOST_PASSAGES)) {
      const cited = `Source: ${passage.path} (offset ${passage.offset})\n${passage.text.trim()}\n\n`;
      if (text && Buffer.byteLength(text + cited) > pageBytes) break;
      text += cited;
    }
    const unread = bases.flatMap((base) => base.unread());
    const notes = unread.slice(0, MOST_UNREAD_NAMED).map((problem) => `[Not searched: ${problem}.]`);
    if (unread.length > notes.length) notes.push(`[Nor were ${unread.length - notes.length} more files.]`);
    const answer = text.trim() || `Nothing in ${linked.join(", ")} matches. Try other words.`;
    return { text: [answer, ...notes].join("\n") };
  }

  async read(linked: string[], path: string, offset: number, paging: Paging): Promise<BuiltinResult> {
    const documents = (await this.open(linked)).flatMap((base) => [...base.documents]);
    const wanted = folded(path.replaceAll("\\", "/"));
    const spellings = (known: string): string[] => [
      known,
      `knowledge/${known}`,
      known.replace(/^[^/]*\//, ""),
    ];
    const exact = documents.filter(([known]) => known === path);
    const [match, rival] = exact[0]
      ? exact
      : documents.filter(([known]) => spellings(folded(known)).includes(wanted));
    if (!match)
      return refusal(
        `There is no "${path}" in ${linked.join(", ")}. Use a path that search_knowledge gives.`,
      );
    if (rival) return refusal(`"${path}" could be ${match[0]} or ${rival[0]}. Give the whole path.`);
    const [known, { text, problem }] = match;
    return problem ? refusal(`${known} ${problem}.`) : readPage(known, textOf(text), offset, paging);
  }

  private open(linked: string[]): Promise<KnowledgeBase[]> {
    return Promise.all(
      linked.map(async (name) => {
        const base =
          this.bases.get(name) ??
          new KnowledgeBase(name, join(this.dir, "knowledge", name), this.redactor, this.logger);
        this.bases.set(name, base);
        await base.update().catch(({ code }: NodeJS.ErrnoException) => {
          throw new Error(
            `the folder knowledge/${name} cannot be read (${code}). An admin needs to restore it`,
          );
        });
        return base;
      }),
    );
  }
}
