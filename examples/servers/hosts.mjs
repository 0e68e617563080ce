// Pools of hosts. state/hosts/HOST.json holds a host's last restart, and health follows from its age.
import { z } from "zod";
import { load, save, serve } from "./local.mjs";

const pools = {
  web: { size: 6, bootMs: 2500 },
  batch: { size: 20, bootMs: 2500 },
  edge: { size: 200, bootMs: 0 },
};
const NEVER_HEALTHY = "batch-3";

const hostsOf = (pool) => Array.from({ length: pools[pool].size }, (_, index) => `${pool}-${index + 1}`);
const host = z.string().refine((name) => Object.keys(pools).flatMap(hostsOf).includes(name), "No such host.");

serve("hosts", {
  list: {
    description: "Names the hosts of a pool.",
    input: { pool: z.enum(Object.keys(pools)) },
    run: ({ pool }) => ({ hosts: hostsOf(pool) }),
  },
  restart: {
    description: "Begins to restart a host, and notes which request asked for it.",
    input: { host, request: z.string() },
    run({ host: name, request }) {
      save(`hosts/${name}`, { request, at: Date.now() });
      return {};
    },
  },
  status: {
    description: "Says whether a host is healthy, and which request restarted it last.",
    input: { host },
    run({ host: name }) {
      const { request, at } = load(`hosts/${name}`, { request: "", at: 0 });
      const hasBooted = Date.now() - at >= pools[name.split("-")[0]].bootMs;
      return { healthy: hasBooted && !(request && name === NEVER_HEALTHY), request };
    },
  },
});
