import { type Context, createContext, Script } from "node:vm";

const ALLOWED_MS = 1000;
/** Even an idle machine gives a process a little less than all of a second. */
const USED_UP_MS = 0.8 * ALLOWED_MS;
const call = new Script("work()");
let context: Context | undefined;

/**
 * Runs synchronous work that a loop or a regular expression could make endless, and stops it if it is.
 * Only the clock can interrupt it, and the clock also runs while the process is paused or starved. So the
 * verdict goes by processor time, and work that has not had its share begins again: it must have no effects.
 */
export function watched<T>(work: () => T): T {
  context ??= createContext();
  context.work = work;
  const before = process.cpuUsage();
  try {
    for (let timeout = ALLOWED_MS; ; timeout += ALLOWED_MS) {
      try {
        return call.runInContext(context, { timeout }) as T;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
        const { user, system } = process.cpuUsage(before);
        if ((user + system) / 1000 >= USED_UP_MS)
          throw new Error("it took longer than the limit of one second", { cause: error });
      }
    }
  } finally {
    context.work = undefined;
  }
}
