import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { replies, finish, use } from "../support/model.js";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";

const { initiator, admin, outsider, guest, developer } = people;
const inputs = { target: { type: "string" }, amount: { type: "integer", maximum: 9, default: 2 } };
const fileName = 'résumé "1".html';

let product: TestProduct;

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      look: {
        inputs,
        tasks: { look: { call: { tool: "ops.lookup", with: { target: "${{ inputs.target }}" } } } },
      },
      hold: { tags: ["slow"], tasks: { hold: { wait: { for: "1h" } } } },
      locked: { lock: "the-lock", tasks: { hold: { wait: { for: "1h" } } } },
      write: { tasks: { write: { agent: { prompt: "Write a page." } } } },
    },
    model: replies(use("write_file", { name: fileName, content: "<script>é</script>" }), finish()),
  });
});
afterAll(() => product?.stop());

const start = (body: unknown, headers = {}, user = initiator) =>
  product.api(user, "POST", "/runs", body, headers);
const look = { workflow: "look", inputs: { target: "db" }, channel: CHANNEL };

describe("tokens", () => {
  test.each(["/runs", "/openapi.json", "/no-such-route"])("%s needs one", async (path) => {
    const { status, headers, body } = await product.api(undefined, "GET", path);

    expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
    expect(headers.get("content-type")).toContain("application/problem+json");
    expect(body).toMatchObject({
      status: 401,
      title: "Unauthorized",
      detail: expect.stringContaining("api.tokens"),
    });
  });

  test("only the whole token counts, under a scheme in any letter case", async () => {
    const statusWith = async (authorization: string) =>
      (await product.api(undefined, "GET", "/runs", undefined, { authorization })).status;

    expect(await statusWith(`bearer ${tokenOf(admin)}`)).toBe(200);
    expect(await statusWith(`Bearer ${tokenOf(admin).slice(0, -1)}`)).toBe(401);
  });

  test("metrics are for admins, and the health checks for anyone", async () => {
    const get = (path: string, user?: string) =>
      fetch(product.url + path, { headers: user ? { authorization: `Bearer ${tokenOf(user)}` } : {} });

    const answers = [
      get("/metrics"),
      get("/metrics", initiator),
      get("/metrics", admin),
      get("/healthz"),
      get("/readyz"),
    ];

    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([401, 403, 200, 200, 200]);
    expect(await (await answers[2]!).text()).toContain("# TYPE threadrun_");
  });
});

describe("starting", () => {
  test("a run starts as the token's user, and its calls are listed", async () => {
    const { status, headers, body } = await start(look);

    expect([status, headers.get("location")]).toEqual([201, `/api/runs/${body.id}`]);
    expect(body).toMatchObject({
      workflow: "look",
      version: 1,
      source: "api",
      initiator,
      inputs: { amount: 2 },
    });
    expect((await product.reaches(body.id, "completed")).tasks).toMatchObject([
      { id: "look", status: "completed" },
    ]);
    const { invocations } = (await product.api(initiator, "GET", `/runs/${body.id}/invocations`)).body;
    expect(invocations).toMatchObject([
      {
        server: "ops",
        tool: "lookup",
        decision: "allowed",
        reason: "The workflow allows it without approval.",
      },
    ]);
  });

  test.each([
    ["a wrong input", { ...look, inputs: { target: "db", amount: 50 } }, 400, /amount/],
    ["an unknown channel", { ...look, channel: "#elsewhere" }, 400, /no channel named "#elsewhere"/],
    [
      "inputs nested 3,000 deep",
      `{"workflow":"look","inputs":{"target":${"[".repeat(3000)}${"]".repeat(3000)}}}`,
      400,
      /nested over 100 levels/,
    ],
    [
      "a very long name",
      { ...look, inputs: { target: "db", ["n".repeat(900_000)]: 1 } },
      400,
      /^n{197}\.\.\. is not expected/,
    ],
    ["a very long key", { ...look, ["n".repeat(900_000)]: 1 }, 400, /^.{100,600}$/],
    ["a misspelt key", { workflow: "look", input: {} }, 400, /input/],
    ["a misspelt workflow", { ...look, workflow: "lok" }, 404, /look/],
    ["broken JSON", '{"workflow":', 400, /JSON/],
    ["no body", undefined, 400, /body/],
    ["a body past the limit", { ...look, inputs: { target: "x".repeat(2 ** 20) } }, 413, /limit/],
  ])("%s is refused", async (_what, body, status, detail) => {
    expect((await start(body)).body).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  test("a body that is not announced as JSON is told what to send, and one with a BOM is read", async () => {
    expect((await start(look, { "content-type": "text/plain" })).body.detail).toContain("application/json");
    expect((await start(`\uFEFF${JSON.stringify(look)}`)).status).toBe(201);
  });

  test("a guest may not start, and a held lock names its holder", async () => {
    const holder = await product.start("locked");

    expect((await start(look, {}, guest)).status).toBe(403);
    expect((await start({ workflow: "locked", channel: CHANNEL })).body).toMatchObject({
      status: 409,
      run: holder,
    });
  });

  test("an input's name may be in any letter case, but given only once", async () => {
    const startWith = (inputs: object, key: string) => start({ ...look, inputs }, { "idempotency-key": key });

    const { body } = await startWith({ Target: "db", AMOUNT: 3 }, "case");

    expect(body.inputs).toEqual({ target: "db", amount: 3 });
    expect((await startWith({ TARGET: "db", amount: 3 }, "case")).body.id).toBe(body.id);
    expect((await startWith({ Target: "db", target: "web" }, "twice")).body.detail).toContain("Target");
  });

  test("an idempotency key gives each user one run, also at the same moment", async () => {
    const key = { "idempotency-key": "once" };

    const [first, second, others] = await Promise.all([
      start(look, key),
      start(look, key),
      start(look, key, admin),
    ]);

    expect([first.status, second.status, second.body.id]).toEqual([201, 201, first.body.id]);
    expect(others.body.id).not.toBe(first.body.id);
  });

  test.each([{ inputs: { target: "other" } }, { workflow: "hold", inputs: {} }, { channel: "C0GENERAL" }])(
    "the same key with %j is an error",
    async (change) => {
      const key = { "idempotency-key": "changed" };
      await start(look, key);

      expect((await start({ ...look, ...change }, key)).status).toBe(422);
    },
  );
});

describe("reading", () => {
  test("to an outsider, a run looks like no run", async () => {
    const run = await product.start("hold");
    const absent = (await product.api(outsider, "GET", "/runs/none")).body;

    for (const route of [
      "GET ",
      "GET /events",
      "GET /invocations",
      "GET /files",
      "GET /files/a",
      "POST /cancel",
      "DELETE ",
    ]) {
      const [method, path] = route.split(" ");
      expect((await product.api(outsider, method!, `/runs/${run}${path}`)).body).toEqual(absent);
    }
    expect(absent.status).toBe(404);
    expect((await product.api(outsider, "GET", "/runs")).body).toEqual({ runs: [], next: null });
  });

  test("the list is filtered and paged, newest first", async () => {
    const started = [];
    for (const workflow of ["hold", "look", "hold", "hold"]) {
      started.push(
        await product.start(workflow, workflow === "look" ? look.inputs : {}, { user: developer }),
      );
    }

    const first = (await product.api(developer, "GET", "/runs?tag=slow&limit=2")).body;
    const second = (await product.api(developer, "GET", `/runs?tag=slow&limit=2&cursor=${first.next}`)).body;

    expect([...first.runs, ...second.runs].map(({ id }) => id)).toEqual([started[3], started[2], started[0]]);
    expect(second.next).toBeNull();
  });

  test.each(["status=compleeted", "cursor=nonsense", "limit=0", "workflw=look", "tag=a&tag=b"])(
    "?%s is refused",
    async (query) => {
      expect((await product.api(admin, "GET", `/runs?${query}`)).status).toBe(400);
    },
  );

  test("a file is downloaded as it was stored, and never as a page", async () => {
    const run = await product.start("write");
    await product.reaches(run, "completed");

    const [file] = (await product.api(initiator, "GET", `/runs/${run}/files`)).body.files;
    const { body, headers } = await product.api(
      initiator,
      "GET",
      `/runs/${run}/files/${encodeURIComponent(file.name)}`,
    );

    expect([file.size, body]).toEqual([19, "<script>é</script>"]);
    expect(headers.get("content-type")).toBe("application/octet-stream");
    expect(headers.get("content-disposition")).toMatch(/^attachment/);
    expect((await product.api(initiator, "GET", `/runs/${run}/files/other`)).status).toBe(404);
  });
});

test("a run is deleted only once it has finished, and its key is then spent", async () => {
  const again = () => start({ workflow: "hold", channel: CHANNEL }, { "idempotency-key": "deleted" });
  const path = `/runs/${(await again()).body.id}`;
  const announcedAsJson = { "content-type": "application/json" };

  expect((await product.api(initiator, "DELETE", path)).status).toBe(409);
  expect(
    (await product.api(initiator, "POST", `${path}/cancel`, undefined, announcedAsJson)).body.status,
  ).toBe("canceled");
  expect((await product.api(initiator, "DELETE", path)).status).toBe(204);
  expect((await product.api(initiator, "GET", path)).status).toBe(404);
  expect((await again()).status).toBe(409);
});

test("a request that waits for a silent MongoDB gets 503, and its key then finds the run", async () => {
  const { engine } = product;
  let comeBack = () => {};
  const silence = new Promise<void>((resolve) => (comeBack = resolve));
  const realStart = engine.start.bind(engine);
  const starts = vi
    .spyOn(engine, "start")
    .mockImplementation((order) => silence.then(() => realStart(order)));
  vi.spyOn(engine, "projected").mockReturnValue(silence);
  vi.spyOn(engine, "isHealthy", "get").mockReturnValue(false);
  onTestFinished(() => void vi.restoreAllMocks());
  const again = () => start(look, { "idempotency-key": "outage" });

  const [write, read] = await Promise.all([again(), product.api(admin, "GET", "/runs")]);

  expect([write.status, read.status]).toEqual([503, 503]);
  expect(write.body.detail).toContain("same Idempotency-Key");
  comeBack();
  const { run } = await starts.mock.results[0]!.value;
  expect((await again()).body.id).toBe(run);
  expect(product.log()).not.toContain("already sent");
});
