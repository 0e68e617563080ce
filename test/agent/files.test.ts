import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { afterAll, describe, expect, test } from "vitest";
import { createBlobs } from "../../engine/store/blobs.js";
import { openDatabase } from "../../engine/store/database.js";
import { createDatabase } from "../support/database.js";
import { offer, SECRET, stepper } from "./setup.js";

const created = await createDatabase();
const { connection } = await openDatabase(created.uri);
const blobs = createBlobs(connection);
afterAll(async () => {
  await connection.close();
  await created.drop();
});

describe("the store", () => {
  const chunks = () => connection.collection("blobs.chunks").countDocuments();

  test("keeps bytes as they are, until their own run is deleted", async () => {
    const bytes = randomBytes(600_000);
    const mine = await blobs.put("a", Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]), "image/png");
    const theirs = await blobs.put("ab", Buffer.alloc(0), "text/plain");

    expect(mine).toMatchObject({ size: 600_000, mimeType: "image/png" });
    expect((await buffer(blobs.open(mine.id))).equals(bytes)).toBe(true);
    expect(await buffer(blobs.open(mine.id, { start: 261_110, end: 261_130 }))).toEqual(
      bytes.subarray(261_110, 261_130),
    );

    await blobs.deleteRun("a");
    await expect(buffer(blobs.open(mine.id))).rejects.toThrow(/not found/i);
    expect(await text(blobs.open(theirs.id))).toBe("");
    expect(await chunks()).toBe(0);
  });

  test("leaves nothing of a file that is too large or breaks off", async () => {
    function* breaking() {
      yield randomBytes(600_000);
      throw new Error("The download broke off.");
    }
    const endless = new Readable({ read: () => endless.push(Buffer.alloc(100_000)) });

    await expect(blobs.put("c", endless, "text/plain", 700_000)).rejects.toThrow("limit of 700,000 bytes");
    await expect(blobs.put("c", Readable.from(breaking()), "text/plain")).rejects.toThrow("broke off");

    expect(endless.destroyed).toBe(true);
    expect(await chunks()).toBe(0);
  });
});

describe("the agent", () => {
  // A context this small makes pages of 50 bytes.
  const step = stepper({ contextTokens: 100 }, { blobs });
  const offers = ["list_files", "read_file", "write_file"].map(offer);
  const part = (name: string, input: any) => ({ type: "tool" as const, id: "use", name, input });
  const builtin = async (name: string, input: any, files: any[] = []) =>
    (await step({ scripted: [part(name, input)], offers, files })).builtinResults[0];

  async function stored(name: string, content: string | Buffer) {
    const blob = await blobs.put("run", Buffer.from(content), "text/plain");
    return [{ name, size: blob.size, status: "stored", blob }];
  }

  async function pagesOf(files: any[], offset = 0): Promise<string[]> {
    const page = await builtin("read_file", { name: files[0].name, offset }, files);
    const [body, next] = page.text.split(/\n\n\[.* offset (\d+)\.\]$/);
    return [body, ...(next ? await pagesOf(files, Number(next)) : [])];
  }

  test("reads text in pages, with no character split and no byte order mark", async () => {
    const content = "Zürich;東京;🙂\r\n".repeat(12);

    const pages = await pagesOf(await stored("cities.csv", `\uFEFF${content}`));

    expect(pages.length).toBeGreaterThan(4);
    expect(pages.join("")).toBe(content);
  });

  test("cannot piece a secret together from pages", async () => {
    const files = await stored("env.txt", `${"-".repeat(42)}${SECRET} end`);

    expect(await pagesOf(files)).toEqual([
      `${"-".repeat(42)}[redacted:env.OPS_TOKEN]`,
      "[redacted:env.OPS_TOKEN] end",
    ]);
    expect(await pagesOf(files, 43)).toEqual(["[redacted:env.OPS_TOKEN] end"]);
  });

  test("is told to ask for a text export of an archive", async () => {
    const content = Buffer.from("PK\x03\x04\x00\x00");

    const result = await builtin("read_file", { name: "Data.BIN" }, await stored("data.bin", content));

    expect(result).toEqual({ isError: true, text: expect.stringMatching(/text export.*UTF-8/) });
  });

  test("is told what is wrong with a name or an offset", async () => {
    const files = [
      ...(await stored("report.csv", "a")),
      { name: "big.zip", size: 9, status: "failed", error: "too large" },
    ];
    const reading = async (input: unknown) => (await builtin("read_file", input, files)).text;

    expect(await reading({ name: "reprot.csv" })).toContain('Did you mean "report.csv"?');
    expect(await reading({ name: "report.csv", offset: 1 })).toContain("nothing at offset 1");
    expect(await reading({ name: "report.csv", offset: -1 })).toContain("offset");
    expect(await reading({ name: "big.zip" })).toContain("too large");
    expect((await builtin("list_files", {}, files)).text).toBe(
      "report.csv (1 bytes)\nbig.zip (9 bytes, not stored: too large)",
    );
  });

  test("adds files that hold no secret, and no empty ones", async () => {
    const { file } = await builtin("write_file", { name: "out.csv", content: `key,${SECRET}` });

    expect(file).toMatchObject({ name: "out.csv", blob: { mimeType: "text/csv" } });
    expect(await text(blobs.open(file.blob.id))).toBe("key,[redacted:env.OPS_TOKEN]");
    expect(await builtin("write_file", { name: "out.csv", content: "" })).toMatchObject({ isError: true });
  });

  test("runs no built-in tool that it was not offered", async () => {
    const outcome = await step({
      scripted: [part("write_file", { name: "a", content: "a" })],
      offers: [offer("read_file")],
    });

    expect(outcome.builtinResults).toEqual({});
  });
});
