// DBOS on PostgreSQL, with its default pool.
import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";

const HOUR = 3600;

export async function openSystem({ uri, step }) {
  const durableStep = (mark) => DBOS.runStep(async () => step(mark), { name: "step" });
  const parked = new Map();

  const chain = DBOS.registerWorkflow(async function chain(steps) {
    const messages = [];
    while (messages.length < steps) messages.push(await durableStep());
    return messages;
  });

  const fan = DBOS.registerWorkflow(async function fan(width) {
    const first = await durableStep();
    const branches = await Promise.allSettled(Array.from({ length: width }, () => durableStep()));
    return [first, ...branches.map(({ value }) => value), await durableStep()];
  });

  const gate = DBOS.registerWorkflow(async function gate(mark) {
    const first = await durableStep();
    parked.get(mark)();
    if ((await DBOS.recv("decision", HOUR)) !== "approve") throw new Error("It was not approved.");
    return [first, await durableStep(mark)];
  });

  DBOS.setConfig({ name: "bench", systemDatabaseUrl: uri, logLevel: "warn", enableOTLP: false });
  await DBOS.launch();
  const client = new pg.Client(uri);
  await client.connect();

  return {
    chain: async (steps) => () => chain(steps),
    fan: async (width) => () => fan(width),
    gate: async () => async (mark) => {
      const isParked = new Promise((resolve) => parked.set(mark, resolve));
      const run = await DBOS.startWorkflow(gate)(mark);
      await isParked;
      return () => DBOS.send(run.workflowID, "approve", "decision").then(() => run.getResult());
    },
    async bytes() {
      const { rows: tables } = await client.query(
        "select tablename from pg_tables where schemaname = 'dbos'",
      );
      const sizes = tables.map(
        ({ tablename }) => `select pg_column_size(t.*) size from dbos."${tablename}" t`,
      );
      const { rows } = await client.query(`select sum(size) from (${sizes.join(" union all ")}) sizes`);
      return Number(rows[0].sum);
    },
    close: () => client.end().then(() => DBOS.shutdown()),
  };
}
