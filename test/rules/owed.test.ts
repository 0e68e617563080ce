import { expect, test } from "vitest";
import { owed } from "../../engine/rules/owed.js";
import { agent, initiator, review, World } from "./world.js";

test("a private run is owed its channel, then a count of approvers while its approval is open", () => {
  const world = new World({ audience: "participants", tasks: { review: review() } });
  expect(owed(world.state)).toEqual([{ kind: "channel" }]);

  world.send({ type: "placed", channel: "C0PRIVATE" });
  const approvals = [{ id: world.open[0].id, who: { users: [], groups: ["sre"] } }];
  expect(owed(world.state)).toEqual([{ kind: "approvers", approvals }]);

  world.act(initiator, { type: "cancel" });
  expect(owed(world.state)).toEqual([]);
});

test("a run that can have no channel is owed none", () => {
  const world = new World({ audience: "participants", tasks: { review: review() } });
  world.send({ type: "unplaceable", reason: "Refused." });
  expect(owed(world.state)).toEqual([]);
});

test("an attachment is owed until it is fetched, or has failed", () => {
  const world = new World({ tasks: { work: agent() } });
  const attachments = [{ name: "data.csv", size: 4, source: { id: "F1" } }];
  world.act(initiator, { type: "message", session: "main", text: "", writtenAt: world.now, attachments });
  expect(owed(world.state)).toEqual([{ kind: "attachment", name: "data.csv" }]);

  world.send({ type: "fetched", name: "data.csv", error: "It is gone." });
  expect(owed(world.state)).toEqual([]);
});
