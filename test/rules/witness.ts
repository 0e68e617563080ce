import { expect } from "vitest";
import type { Answer } from "../../engine/rules/commands.js";
import type { Actor } from "../../engine/rules/people.js";
import type { Call, CallOutcome, Request } from "../../engine/rules/state.js";
import { admin, approver, initiator, outsider, second, type World } from "./world.js";

/** Keeps its own account of what people did and tools said, and holds every call to it. */
export class Witness {
  private readonly votes = new Map<string, Set<string>>();
  private readonly approved = new Set<string>();
  /** By task: how often its write may yet be sent. */
  private readonly sendsLeft = new Map<string, number>();
  /** The calls that once had no answer. */
  private readonly doubted = new Set<string>();
  private seen = 0;

  constructor(
    private readonly world: World,
    private readonly tasks: Record<string, any>,
  ) {
    for (const [id, task] of Object.entries(tasks)) if (task.call) this.allowSend(id);
  }

  answered(request: Request, actor: Actor, type: Answer["type"]) {
    const task = request.task!;
    if (request.kind === "recovery") {
      expect([initiator, admin]).toContain(actor);
      this.doubted.add(request.call);
      if (type === "resend") this.allowSend(task);
    } else if (request.kind !== "approval") expect(actor).not.toBe(outsider);
    else if (this.tasks[task].agent) {
      expect(actor).toBe(initiator);
      if (type === "approve") this.allowSend(task);
    } else {
      expect([approver, second]).toContain(actor);
      const votes = this.votes.get(request.id) ?? new Set();
      if (type === "approve") this.votes.set(request.id, votes.add(actor.id));
      if (votes.size >= (this.tasks[task].approval.quorum ?? 1)) this.approved.add(task);
    }
  }

  toolSaid({ id, task, tool, session }: Call, { kind }: CallOutcome) {
    const didNothing = !this.doubted.has(id) && (kind === "unsent" || (kind === "error" && !session));
    if (tool !== "ops.lookup" && (didNothing || kind === "input_required")) this.allowSend(task);
  }

  checkNewCalls() {
    for (const { task, tool, args } of this.world.sent.slice(this.seen)) {
      if (task === "tidy") continue;
      const passed = this.gatesBefore(task).filter((gate) => !this.approved.has(gate));
      expect(passed, `${task} ran past a gate`).toEqual([]);
      if (tool === "ops.lookup") continue;
      if (tool === "ops.apply") expect(args).toEqual({ target: task });
      const left = this.sendsLeft.get(task) ?? 0;
      expect(left, `${task} wrote unasked`).toBeGreaterThan(0);
      this.sendsLeft.set(task, left - 1);
    }
    this.seen = this.world.sent.length;
  }

  private allowSend(task: string) {
    this.sendsLeft.set(task, (this.sendsLeft.get(task) ?? 0) + 1);
  }

  private gatesBefore(id: string): string[] {
    return this.tasks[id].needs.flatMap((need: string) => [
      ...(this.tasks[need].approval?.approvers && !this.tasks[need].if ? [need] : []),
      ...this.gatesBefore(need),
    ]);
  }
}
