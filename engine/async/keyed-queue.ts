/** Work with the same key is done in order, one piece at a time, whether or not the earlier pieces fail. */
export class KeyedQueue {
  private readonly last = new Map<string, Promise<void>>();

  add(key: string, work: () => Promise<void>): Promise<void> {
    const done = this.last.get(key)?.then(work, work) ?? work();
    this.last.set(key, done);
    return done.finally(() => this.last.get(key) === done && this.last.delete(key));
  }
}
