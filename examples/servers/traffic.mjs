// A router in miniature. state/routes/SERVICE.json says which version gets how much of the traffic.
import { z } from "zod";
import { load, save, serve } from "./local.mjs";

/** Each release answers the nth request with an HTTP status. */
const releases = {
  "1.0.0": { answer: () => 200 },
  "1.1.0": { answer: () => 200 },
  "1.2.0": { answer: (nth) => (nth % 5 === 0 ? 500 : 200) },
  "1.3.0": { answer: () => 200, hasNoMetrics: true },
};
const SAMPLE = 2000;

const service = z.enum(["api", "web"]);
const deploy = z.string();

const routeOf = (name) => load(`routes/${name}`, { stable: "1.0.0" });
const reroute = (name, route) => save(`routes/${name}`, route);

// A route remembers its deploy and the version before it, which makes each write safe to repeat.
serve("traffic", {
  shift: {
    description: "Sends a share of a service's traffic to a new version.",
    input: { deploy, service, version: z.string(), percent: z.int().min(1).max(50) },
    run({ deploy: id, service: name, version, percent }) {
      if (!Object.hasOwn(releases, version))
        throw new Error(`There is no release ${version}. Choose one of ${Object.keys(releases).join(", ")}.`);
      const { stable } = routeOf(name);
      return reroute(name, { stable, canary: { version, percent }, deploy: id, previous: stable });
    },
  },
  measure: {
    description: "Sends sample requests through the router, and gives the canary's error rate.",
    input: { service },
    run(args) {
      const { canary } = routeOf(args.service);
      if (!canary) throw new Error(`${args.service} has no canary to measure.`);
      const { answer, hasNoMetrics } = releases[canary.version];
      if (hasNoMetrics) return { requests: 0 };
      const requests = (SAMPLE * canary.percent) / 100;
      const errors = Array.from({ length: requests }, (_, nth) => answer(nth)).filter((code) => code >= 500);
      return { requests, errorPercent: (100 * errors.length) / requests };
    },
  },
  promote: {
    description: "Sends all traffic to this deploy's version.",
    input: { deploy, service, version: z.string() },
    run(args) {
      const { canary, ...route } = routeOf(args.service);
      if (route.deploy !== args.deploy || (canary?.version ?? route.stable) !== args.version)
        throw new Error(`${args.version} is not this deploy's canary on ${args.service}. Deploy it again.`);
      return reroute(args.service, { ...route, stable: args.version });
    },
  },
  release: {
    description: "Sends all traffic to a version at once.",
    input: { deploy, service, version: z.string() },
    run: ({ deploy: id, service: name, version }) =>
      reroute(name, { stable: version, deploy: id, previous: routeOf(name).stable }),
  },
  rollback: {
    description: "Undoes this deploy, even if it was promoted. It leaves any other deploy alone.",
    input: { deploy, service },
    run(args) {
      const route = routeOf(args.service);
      return route.deploy === args.deploy ? reroute(args.service, { stable: route.previous }) : route;
    },
  },
});
