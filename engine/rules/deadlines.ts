import sortedLastIndexBy from "es-toolkit/compat/sortedLastIndexBy";

/** Things that fall due, in the order of their times. */
export class Deadlines<Subject> {
  private readonly queue: { at: number; subject: Subject }[] = [];
  private readonly entries = new Map<Subject, { at: number; subject: Subject }>();

  set(subject: Subject, at = Infinity): void {
    const old = this.entries.get(subject);
    if ((old?.at ?? Infinity) === at) return;
    if (old) this.queue.splice(this.queue.lastIndexOf(old, this.countBy(old.at) - 1), 1);
    this.entries.delete(subject);
    if (at === Infinity) return;
    const entry = { at, subject };
    this.entries.set(subject, entry);
    this.queue.splice(this.countBy(at), 0, entry);
  }

  dueBy(time: number): Subject[] {
    const isAnyDue = (this.queue[0]?.at ?? Infinity) <= time;
    return isAnyDue ? this.queue.slice(0, this.countBy(time)).map(({ subject }) => subject) : [];
  }

  firstAfter(time: number): number | undefined {
    return this.queue[this.countBy(time)]?.at;
  }

  private countBy(at: number): number {
    return sortedLastIndexBy<{ at: number }>(this.queue, { at }, (entry) => entry.at);
  }
}
