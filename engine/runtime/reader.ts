import { LRUCache } from "lru-cache";
import type { Commit } from "../rules/events.js";
import type { RunState } from "../rules/state.js";
import { foldStored, UnreadableLog } from "../store/group-reads.js";
import type { Log } from "../store/log.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";

/** A waiting run holds no memory beyond this: the states of those most recently used. */
export function stateCache(): LRUCache<string, RunState> {
  return new LRUCache({
    max: 1000,
    maxSize: 200_000,
    sizeCalculation: ({ position, tasks }) => Math.min(position + tasks.size, 100_000),
  });
}

/** Folds in those of `commits` that come next. Undefined means that there is no such run, or no longer. */
export function caughtUp(
  run: string,
  before: RunState | undefined,
  commits: Commit[] | undefined,
): RunState | undefined {
  let state = before;
  for (const commit of commits ?? [])
    if (commit.position === (state?.position ?? 0) + 1) state = foldStored(run, state, commit);
  return commits && !state?.isDeleted ? state : undefined;
}

/** States for views. They are apart from the writer's, which run ahead of the log while a commit is in flight. */
export class Reader {
  private readonly states = stateCache();

  constructor(private readonly log: Log) {}

  /** The log is not read if the state at hand has reached the position that is `enough`. A run that is set aside reads as none. */
  async read(run: string, enough?: number): Promise<RunState | undefined> {
    const found = await this.find(run, enough);
    return found instanceof UnreadableLog ? undefined : found;
  }

  find(run: string, enough = Infinity): Promise<RunState | UnreadableLog | undefined> {
    return this.catchUp(run, enough).catch(async (error: unknown) => {
      if (!(error instanceof UnreadableLog)) throw error;
      this.states.delete(run);
      await this.log.setAside.add(error);
      return error;
    });
  }

  private async catchUp(run: string, enough: number): Promise<RunState | undefined> {
    const cached = this.states.get(run);
    if (cached && cached.position >= enough) return cached;
    const commits = await this.log.read(run, cached?.position);
    return this.keep(run, caughtUp(run, cached ?? this.states.get(run), commits));
  }

  /** Takes a commit that this process has just stored, if it comes next. The writer keeps its own objects. */
  follow(run: string, commit: Commit): void {
    const cached = this.states.get(run);
    if (commit.position !== (cached?.position ?? 0) + 1) return;
    this.keep(run, caughtUp(run, cached, [parseJson(stringifyJson(commit)) as Commit]));
  }

  private keep(run: string, state: RunState | undefined): RunState | undefined {
    // Setting the same object again would not weigh it again.
    this.states.delete(run);
    if (state) this.states.set(run, state);
    return state;
  }
}
