// Services under load. state/fleet/SERVICE.json holds the replicas, and health follows from them.
import { z } from "zod";
import { load, save, serve } from "./local.mjs";

const requestsPerSecond = { checkout: 450, search: 120 };
const PER_REPLICA = 100;

const service = z.enum(Object.keys(requestsPerSecond));

function healthOf(name) {
  const { replicas } = load(`fleet/${name}`, { replicas: 2 });
  const demand = requestsPerSecond[name];
  const loadPercent = Math.round((100 * demand) / (replicas * PER_REPLICA));
  return { replicas, requestsPerSecond: demand, loadPercent, healthy: loadPercent < 100 };
}

serve("fleet", {
  health: {
    description: "Gives a service's replicas, traffic and load.",
    input: { service },
    run: (args) => healthOf(args.service),
  },
  scale: {
    description: "Sets how many replicas a service runs.",
    input: { service, replicas: z.int().min(0) },
    run({ service: name, replicas }) {
      save(`fleet/${name}`, { replicas });
      return healthOf(name);
    },
  },
});
