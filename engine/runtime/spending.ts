import { DateTime } from "luxon";
import type { Database } from "../store/database.js";

/** What all runs have spent today, in USD: counted in the database now and then, and added to here in between. */
export class Spending {
  private day = { start: 0, end: 0, cost: 0 };

  constructor(
    private readonly database: Database,
    private readonly timezone: string,
  ) {}

  /** The day turns here and not at the next count, or a run woken at midnight would wait another day. */
  private at(now: number): Spending["day"] {
    if (now < this.day.end) return this.day;
    const start = DateTime.fromMillis(now, { zone: this.timezone }).startOf("day");
    return (this.day = { start: start.toMillis(), end: start.plus({ days: 1 }).toMillis(), cost: 0 });
  }

  today(now: number): number {
    return this.at(now).cost;
  }

  add(cost: number, now: number): void {
    this.at(now).cost += cost;
  }

  /** What is spent here meanwhile may be counted twice until the next count, which errs on the safe side. */
  async count(flush: () => Promise<void>): Promise<void> {
    const day = this.at(Date.now());
    const before = day.cost;
    await flush();
    const [total] = await this.database.spend.aggregate<{ cost: number }>([
      { $match: { at: { $gte: day.start } } },
      { $group: { _id: null, cost: { $sum: "$cost" } } },
    ]);
    day.cost += (total?.cost ?? 0) - before;
  }
}
