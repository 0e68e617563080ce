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
  /** How many calls had been sent when a person last chose to go on without a lost session. */
  private lossAcceptedAt = 0;

  constructor(
    private readonly world: World,
    private readonly workflow: any,
    private readonly others: Record<string, any>,
  ) {}

  answered(request: Request, actor: Actor, type: Answer["type"]) {
    const task = request.task!;
    if (request.kind === "recovery") {
      expect([initiator, admin]).toContain(actor);
      if (!request.isHeld) this.doubted.add(request.call);
      const needsApproval = !this.written(task).agent && this.gatesBefore(task).length > 0;
      if (type === "resend" && !needsApproval) this.allowSend(task);
      if (request.lostSession && type !== "fail") this.lossAcceptedAt = this.seen;
    } else if (request.kind !== "approval") expect(actor).not.toBe(outsider);
    else if (this.written(task).agent) {
      expect(actor).toBe(initiator);
      if (type === "approve") this.allowSend(task);
    } else {
      expect([approver, second]).toContain(actor);
      const votes = this.votes.get(request.id) ?? new Set();
      if (type === "approve") this.votes.set(request.id, votes.add(actor.id));
      if (request.repeats) return votes.size === request.quorum ? this.allowSend(task) : undefined;
      if (votes.size >= (this.written(task).approval.quorum ?? 1)) this.approved.add(task);
    }
  }

  toolSaid({ id, task, tool, session }: Call, { kind }: CallOutcome) {
    const didNothing = !this.doubted.has(id) && (kind === "unsent" || (kind === "error" && !session));
    if (tool !== "ops.lookup" && (didNothing || kind === "input_required")) this.allowSend(task);
  }

  checkNewCalls() {
    for (const { task, tool, args } of this.world.sent.slice(this.seen)) {
      if (task.endsWith("tidy")) continue;
      const passed = this.gatesBefore(task).filter((gate) => !this.approved.has(gate));
      expect(passed, `${task} ran past a gate`).toEqual([]);
      if (tool === "ops.lookup") continue;
      if (tool === "ops.apply") expect(args).toEqual({ target: task.split(".").at(-1) });
      const left = this.sendsOf(task);
      expect(left, `${task} wrote unasked`).toBeGreaterThan(0);
      this.sendsLeft.set(task, left - 1);
    }
    this.checkSessions();
    this.seen = this.world.sent.length;
  }

  /** A task's write goes where the tasks' earlier writes went, unless a person has said otherwise since. */
  private checkSessions() {
    const isTasksWrite = ({ session, risk, task }: Call) =>
      !session && risk !== "read" && !task.endsWith("tidy");
    const { sentInto } = this.world;
    for (const { call, session } of sentInto.slice(this.seen).filter(({ call }) => isTasksWrite(call))) {
      const reliedOn = sentInto
        .slice(this.lossAcceptedAt, this.seen)
        .filter((earlier) => earlier.call.id !== call.id && isTasksWrite(earlier.call))
        .filter((earlier) => earlier.call.status === "succeeded" && earlier.call.attempt === 1);
      for (const earlier of reliedOn)
        expect(session, `${call.task} changed sessions unasked`).toBe(earlier.session);
    }
  }

  private allowSend(task: string) {
    this.sendsLeft.set(task, this.sendsOf(task) + 1);
  }

  private sendsOf(task: string) {
    return this.sendsLeft.get(task) ?? (this.written(task).call ? 1 : 0);
  }

  /** The task as the file has it, from an id such as `t1[0].t1_t2`. */
  private written(id: string) {
    let [within, task] = [this.workflow, undefined as any];
    for (const part of id.split(".")) {
      const name = part.replace(/[[#].*/, "");
      task = within.tasks[name] ?? { needs: [], ...within.finally[name] };
      within = task.each ?? this.others[task.workflow?.name];
    }
    return task;
  }

  /** The approvals that it needs, and those that its owner needs. */
  private gatesBefore(id: string): string[] {
    const prefix = id.slice(0, id.lastIndexOf(".") + 1);
    const own = this.written(id).needs.flatMap((need: string) => {
      const { approval, if: condition } = this.written(prefix + need);
      return [
        ...(approval?.approvers && !condition ? [prefix + need] : []),
        ...this.gatesBefore(prefix + need),
      ];
    });
    return prefix ? [...own, ...this.gatesBefore(prefix.replace(/(#\d+)?(\[\d+\])?\.$/, ""))] : own;
  }
}
