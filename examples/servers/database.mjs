// Who may use which database: a grant is a file in state/grants/, and revoking deletes it.
import { rmSync } from "node:fs";
import { z } from "zod";
import { save, serve, statePath } from "./local.mjs";

const owners = { orders: "sre", analytics: "approvers" };

const database = z.enum(Object.keys(owners));
// One grant for each request, so that ending one leaves the same person's others alone.
const request = z.string().regex(/^[\w-]+$/);

serve("database", {
  owners: {
    description: "Names the Slack user group that owns a database.",
    input: { database },
    run: (args) => ({ group: owners[args.database] }),
  },
  grant: {
    description: "Lets a person read or write a database until the request is revoked.",
    input: { request, database, user: z.email(), access: z.enum(["read", "write"]) },
    run(grant) {
      save(`grants/${grant.request}`, grant);
      return {};
    },
  },
  revoke: {
    description: "Takes back what a request was granted, if anything.",
    input: { request },
    run(args) {
      rmSync(statePath(`grants/${args.request}.json`), { force: true });
      return {};
    },
  },
});
