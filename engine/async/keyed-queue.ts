/** Work with the same key is done in order, one piece at a time, whether or not the earlier pieces fail. */
export class KeyedQueue {
  private readonly last = new Map<string, Promise<unknown>>();

  add<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    const done = this.last.get(key)?.then(work, work) ?? work();
    this.last.set(key, done);
    return done.finally(() => this.last.get(key) === done && this.last.delete(key));
  }
}
