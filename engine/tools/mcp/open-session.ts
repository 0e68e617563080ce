// Giving a run a session of its own, and bringing a lost one back to where it was.
import type { SessionOrder } from "../../ports.js";
import type { SessionOutcome } from "../../rules/state.js";
import { splitTool } from "../../workflow/tool-names.js";
import { Call } from "./call.js";
import type { Connection } from "./connection.js";
import { causeOf, unreachable } from "./failures.js";
import { listTools } from "./listing.js";
import type { Server } from "./server.js";
import type { RunSession } from "./sessions.js";

export async function openSession(server: Server, order: SessionOrder): Promise<SessionOutcome> {
  const { sessions } = server;
  const session = await sessions.reserve(order);
  if (!session) return { kind: "aborted" };
  let connection: Connection;
  try {
    connection = await server.takeUnused();
  } catch (error) {
    sessions.end(order.run, session);
    return { kind: "failed", text: causeOf(error) };
  }
  connection.on("toolsChanged", () => relist(server, session, connection));
  connection.once("close", () => sessions.end(order.run, session));
  const isRebuilt = await repeatReads(server, order, { ...session, connection });
  const isWanted = !order.signal.aborted && server.needsSessions;
  if (!isWanted || !connection.isUsable || sessions.of(order.run) !== session) {
    sessions.end(order.run, session);
    connection.retire();
    const text = unreachable(server.site.name, server.site.address, "a new session closed at once");
    return isWanted ? { kind: "failed", text } : { kind: "aborted" };
  }
  session.connection = connection;
  sessions.markIdle(order.run, false);
  return { kind: "open", isRebuilt };
}

/** False if a read went otherwise than it had, since the session may then be somewhere else. */
async function repeatReads(server: Server, order: SessionOrder, session: RunSession): Promise<boolean> {
  const { run, initiator, environment, signal, maySend } = order;
  for (const { hadSucceeded, ...read } of order.reads) {
    const call = { ...read, run, initiator, environment, signal, maySend, session: session.id };
    const { kind } = await new Call(server, splitTool(read.tool).name, call, session).run();
    if (kind !== (hadSucceeded ? "result" : "error")) return false;
  }
  return true;
}

/** Tools that appear in one run's session are that run's alone. */
function relist(server: Server, session: RunSession, connection: Connection): void {
  // One listing that has yet to begin covers any number of announcements.
  if (session.isRelistDue) return;
  session.isRelistDue = true;
  session.relisted = Promise.resolve(session.relisted)
    .then(async () => {
      session.isRelistDue = false;
      session.listing = await listTools(connection, server.site);
    })
    .catch((error: unknown) =>
      server.site.logger.warn({ server: server.site.name, err: error }, "Could not list a session's tools"),
    );
}
