// What it costs to read a long PDF and a long workbook in pages, and how long other runs wait meanwhile.
import assert from "node:assert/strict";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Texts } from "../../engine/documents/texts.js";
import { createBlobs } from "../../engine/store/blobs.js";
import { openDatabase } from "../../engine/store/database.js";
import { pdfOf, workbookOf } from "../../test/support/documents.js";
import type { Bench, Store } from "../harness/bench.js";
import { range, timeOf } from "../harness/measure.js";
import { atMost, type Row } from "../harness/report.js";

const PAGE_BYTES = 32_000;
const SENTENCE = "The replica is promoted once it has caught up. ";

const samples = {
  "a 200-page PDF": () =>
    pdfOf(range(200).map((page) => SENTENCE.repeat(60) + (page < 199 ? "" : "THE END"))),
  "a 50,000-row workbook": () =>
    workbookOf({
      Hosts: range(50_000).map((row) => [
        `host-${row}`,
        row,
        row / 7,
        "eu-west",
        row < 49_999 ? "up" : "THE END",
      ]),
    }),
};

export async function open({ uri }: Store) {
  const { connection } = await openDatabase(uri);
  const blobs = createBlobs(connection);
  return {
    async read(name: keyof typeof samples) {
      const blob = await blobs.put("run", await samples[name](), "application/octet-stream");
      const texts = new Texts(blobs);
      const delay = monitorEventLoopDelay();
      delay.enable();
      let end = "";
      const time = await timeOf(async () => {
        for (let offset = 0, size = 1; offset < size; offset += PAGE_BYTES) {
          const text = await texts.open(name, blob);
          assert.ok("size" in text);
          size = text.size;
          end = end.slice(-20) + (await text.read(offset, offset + PAGE_BYTES)).toString();
        }
      });
      delay.disable();
      assert.match(end, /THE\sEND\s*$/);
      return { time, pause: delay.max / 1e6 };
    },
    close: () => connection.close(),
  };
}

export async function documents(bench: Bench): Promise<Row[]> {
  const reader = await bench.spawn<typeof open>(import.meta.url, await bench.mongo());
  const rows: Row[] = [];
  for (const name of Object.keys(samples) as (keyof typeof samples)[]) {
    const rounds = [];
    while (rounds.length < bench.settings.rounds) rounds.push(await reader.read(name));
    rows.push(
      atMost({ title: `Reading all of ${name}, ms`, ours: rounds.map(({ time }) => time) }, 10_000),
      atMost(
        { title: `Longest pause of other runs during ${name}, ms`, ours: rounds.map(({ pause }) => pause) },
        100,
      ),
    );
  }
  return rows;
}
