// One build and one real replica set for all test files. The replica set starts when the first of them asks for it.
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { findMongod } from "../../src/embedded/binary.js";
import type { Embedded } from "../../src/embedded/embedded.js";
import { build, bundleMcpServer } from "./build.js";

declare module "vitest" {
  interface ProvidedContext {
    mongodbDesk: string;
    scratch: string;
    bin: string;
  }
}

export default async function setup(project: TestProject) {
  // Fetched now, if need be, so that no test's time limit has to cover a download.
  process.env.MONGOD = await findMongod(process.env);
  const scratch = await mkdtemp(join(tmpdir(), "threadrun-test-"));
  let embedded: Promise<Embedded> | undefined;
  const desk = createServer((_request, response) => {
    embedded ??= import("../../src/embedded/embedded.js").then(({ openEmbedded }) =>
      openEmbedded(scratch, process.env, "serve"),
    );
    embedded.then(
      ({ uri }) => response.end(uri),
      (error: Error) => response.writeHead(500).end(error.message),
    );
  });
  await once(desk.listen(0, "127.0.0.1"), "listening");
  project.provide("mongodbDesk", `http://127.0.0.1:${(desk.address() as AddressInfo).port}`);
  project.provide("scratch", scratch);
  process.env.TEST_MCP_SERVER = await bundleMcpServer(join(scratch, "mcp"));
  project.provide("bin", join(await build(await mkdtemp(join(scratch, "build-"))), "dist/src/bin.js"));

  return async () => {
    desk.close();
    await (await embedded?.catch(() => undefined))?.release();
    await rm(scratch, { recursive: true, force: true });
  };
}
