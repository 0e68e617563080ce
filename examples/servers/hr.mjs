// An HR system with a plain HTTP API and no MCP. An account is a file in state/accounts/.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { load, save } from "./local.mjs";

const teams = new Map([
  ["billing", { manager: "approver@example.com", groups: ["billing", "payments-readers"] }],
  ["search", { manager: "second-approver@example.com", groups: ["search"] }],
  ["research", { manager: "approver@example.com", groups: ["research", "gpu-users"], isSlow: true }],
]);

const recordOf = (email) => `accounts/${z.email().parse(email)}`;
const store = (account) => save(recordOf(account.email), account);
const refusal = (status, error) => [status, { error }];

const withAccount = (handle) => (email, body) => {
  const account = load(recordOf(email));
  return account ? handle(account, body) : refusal(404, `${email} has no account.`);
};

/** Each takes the path's argument and the body, and gives a status and a body. */
const routes = {
  "GET /teams": () => [200, { names: [...teams.keys()] }],
  "GET /teams/*": (name) => (teams.has(name) ? [200, teams.get(name)] : refusal(404, "No such team.")),
  "POST /accounts"(_, { email, team }) {
    if (!teams.has(team)) return refusal(422, "No such team.");
    if (load(recordOf(email))?.open) return refusal(409, `${email} has an account already.`);
    const { manager, isSlow } = teams.get(team);
    return [201, store({ email, team, manager, open: true, groups: [], synced: false, isUnseen: isSlow })];
  },
  "GET /accounts/*": withAccount((account) => [200, account]),
  "DELETE /accounts/*": withAccount((account) => [200, store({ ...account, open: false, synced: false })]),
  "POST /accounts/*/sync": withAccount(({ isUnseen, ...account }) => {
    const groups = account.open ? teams.get(account.team).groups : [];
    store(isUnseen ? account : { ...account, groups, synced: true });
    return isUnseen ? refusal(409, "The directory has yet to see this account.") : [202, {}];
  }),
};

async function answer(request) {
  const [, collection, argument, ...rest] = request.url.split("/");
  const route = routes[`${request.method} /${[collection, ...(argument ? ["*"] : []), ...rest].join("/")}`];
  if (!route) return refusal(404, "No such route.");
  return route(decodeURIComponent(argument ?? ""), JSON.parse((await text(request)) || "{}"));
}

async function respond(request, response) {
  const [status, body] = await answer(request).catch((error) => refusal(400, error.message));
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}

const server = createServer((request, response) => void respond(request, response));
server.on("error", (error) => console.error(`The example HR API did not start: ${error.message}`));
server.listen(Number(process.env.HR_PORT ?? 3090), "127.0.0.1", () =>
  console.log(`The example HR API is at http://127.0.0.1:${server.address().port}`),
);
