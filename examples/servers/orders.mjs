// A stand-in for PostgreSQL behind @bytebase/dbhub: the same tool and answers, one table, and two forms of SQL.
import { z } from "zod";
import { load, save, serve } from "./local.mjs";

const isReadOnly = process.argv.includes("--read-only");

const firstOrders = Array.from({ length: 2000 }, (_, index) => ({
  id: index + 1,
  customer: `customer-${(index % 97) + 1}`,
  status: index % 400 === 6 ? "stuck" : "paid",
  total: 20 + ((index * 37) % 180),
}));

const EXPLAIN = /^EXPLAIN \(COSTS OFF\) /;
const pair = (name) => String.raw`(?<${name}>id|customer|status|total) ?= ?(?<${name}Value>\d+|'[^']*')`;
const STATEMENT = new RegExp(
  String.raw`^(?:SELECT \* FROM orders|UPDATE orders SET ${pair("set")})(?: WHERE ${pair("where")})?(?<returning> RETURNING \*)? ?;?$`,
  "i",
);

const valueOf = (literal) => (literal.startsWith("'") ? literal.slice(1, -1) : Number(literal));

function planOf({ set, where, whereValue }) {
  const scan = ["Seq Scan on orders", ...(where ? [`  Filter: (${where} = ${whereValue})`] : [])];
  const lines = set
    ? ["Update on orders", ...scan.map((line, index) => (index ? "      " : "  ->  ") + line)]
    : scan;
  return { rows: lines.map((line) => ({ "QUERY PLAN": line })), count: lines.length };
}

function execute(sql) {
  const statement = STATEMENT.exec(sql.replace(EXPLAIN, "").replace(/\s+/g, " ").trim())?.groups;
  if (!statement)
    throw new Error(
      "This stand-in knows only SELECT * FROM orders [WHERE status = 'stuck'] and " +
        "UPDATE orders SET status = 'paid' [WHERE id = 7] [RETURNING *], with the columns id, customer, status and total.",
    );
  if (EXPLAIN.test(sql)) return planOf(statement);
  const { set, setValue, where, whereValue, returning } = statement;
  const orders = load("orders", firstOrders);
  const rows = orders.filter((order) => !where || order[where.toLowerCase()] === valueOf(whereValue));
  if (!set) return { rows, count: rows.length };
  if (isReadOnly) throw new Error("cannot execute UPDATE in a read-only transaction");
  for (const row of rows) row[set.toLowerCase()] = valueOf(setValue);
  save("orders", orders);
  return { rows: returning ? rows : [], count: rows.length };
}

serve("orders", {
  execute_sql: {
    description: "Runs a SQL statement.",
    input: { sql: z.string() },
    run: ({ sql }) => JSON.stringify({ success: true, data: execute(sql) }),
  },
});
