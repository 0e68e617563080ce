import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { ExternalHyperlink, Paragraph, Table, TableCell, TableRow, TextRun } from "docx";
import { strToU8, unzipSync, zipSync } from "fflate";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import type { Blobs } from "../../engine/ports.js";
import { pdfOf, wordOf, workbookOf } from "../support/documents.js";
import { writeFolder } from "../support/folder.js";
import { offer, SECRET, stepper } from "./setup.js";

/** Gives `read_file` for one file, and counts how often the store is asked for it. */
function reading(name: string, bytes: Buffer) {
  const open: Blobs["open"] = (_id, range) => {
    read.downloads++;
    return Readable.from([bytes.subarray(range?.start, range?.end)]);
  };
  const step = stepper(undefined, { blobs: { open } as Blobs });
  const files: any = [{ name, status: "stored", blob: { id: name, size: bytes.length, mimeType: "" } }];
  async function read(offset = 0) {
    const scripted = [{ type: "tool" as const, id: "use", name: "read_file", input: { name, offset } }];
    return (await step({ scripted, offers: [offer("read_file")], files })).builtinResults[0];
  }
  read.downloads = 0;
  return read;
}
const textOf = async (name: string, bytes: Buffer) => (await reading(name, bytes)()).text;

test("a PDF is read page by page, whatever its name, without secrets", async () => {
  expect(await textOf("download", await pdfOf([`Größe ${SECRET}`, ""]))).toBe(
    "# Page 1\nGröße [redacted:env.OPS_TOKEN]\n\n# Page 2\n[This page has no text. It is empty, or a picture.]",
  );
});

test("a Word file keeps its headings, lists, links and rows", async () => {
  const row = (...cells: string[]) =>
    new TableRow({ children: cells.map((text) => new TableCell({ children: [new Paragraph(text)] })) });
  const link = new ExternalHyperlink({
    link: "https://wiki.example.com/db",
    children: [new TextRun("wiki")],
  });
  const bytes = await wordOf([
    new Paragraph({ text: "Failover", heading: "Heading1" }),
    new Paragraph({ text: "Stop <writes> & wait", bullet: { level: 0 } }),
    new Paragraph({ children: [link] }),
    new Table({ rows: [row("host", "role", "disk"), row("db-1", "", "93")] }),
  ]);

  expect((await textOf("plan.docx", bytes)).replace(/\s*\n\s*/g, "\n").split("\n")).toEqual([
    "# Failover",
    "* Stop <writes> & wait",
    "wiki [https://wiki.example.com/db]",
    "| host | role | disk",
    expect.stringMatching(/^\| db-1 \| +\| 93/),
  ]);
});

test("a workbook gives every sheet, with dates and long numbers as a person reads them", async () => {
  const date = (iso: string, format: string) => ({ value: new Date(iso), type: Date, format });
  const serial = (value: number, format: string) => ({ value, type: Number, format });
  const parts = unzipSync(
    await workbookOf({
      Times: [
        [date("2026-03-01", "dd.mm.yyyy"), date("2026-03-01T14:30Z", "m/d/yy h:mm")],
        [serial(14.5 / 24, "hh:mm"), serial(1.5, "[h]:mm")],
      ],
      Größen: [[777, 1e21, 0.1 + 0.2, 1.5e-7, "007", true, null, "a, b"]],
    }),
  );
  const sheet = "xl/worksheets/sheet2.xml";
  parts[sheet] = strToU8(Buffer.from(parts[sheet]!).toString().replace("777", "9007199254740993"));

  expect((await textOf("book.xlsx", Buffer.from(zipSync(parts)))).split("\n")).toEqual([
    "# Sheet: Times",
    "2026-03-01,2026-03-01 14:30:00",
    "14:30:00,36:00:00",
    "",
    "# Sheet: Größen",
    '9007199254740993,1000000000000000000000,0.3,0.00000015,007,TRUE,,"a, b"',
    "",
  ]);
});

test("a long workbook is converted once for all its pages", async () => {
  const rows = Array.from({ length: 3000 }, (_, index) => [`host-${index}`, "in good order, as ever"]);
  const read = reading("hosts.xlsx", await workbookOf({ Hosts: rows }));
  let [whole, offset, downloads] = ["", 0, 0];

  do {
    const [body, next] = (await read(offset)).text.split(/\n\n\[.* offset (\d+)\.\]$/);
    [whole, offset, downloads] = [whole + body, Number(next), downloads || read.downloads];
  } while (offset);

  expect(whole).toBe(`# Sheet: Hosts\n${rows.map(([host, state]) => `${host},"${state}"\n`).join("")}`);
  expect(read.downloads).toBe(downloads);
});

test.each([
  ["windows-1252", "Büro;Preis\r\nKöln;12 €\r\nDüsseldorf;“7”\r\n"],
  ["latin1", "Zürich"],
  ["latin1", "Größe\r\n"],
  ["windows-1252", "name,city\r\nNúñez,Málaga\r\n"],
  ["utf16", "Büro\t東京\r\n"],
  ["shift_jis", "名前,住所\r\n山田,東京都の北にある小さな町です\r\n"],
])("text in %s is read", async (encoding, text) => {
  expect(await textOf("data.csv", iconv.encode(text, encoding))).toBe(text);
});

const oldOffice = Buffer.concat([Buffer.from("d0cf11e0a1b11ae1", "hex"), Buffer.alloc(1024)]);

async function swollen(): Promise<Buffer> {
  const bytes = await workbookOf({ Empty: [[1]] });
  // The unpacked size of the last entry in the archive's directory.
  bytes.writeUInt32LE(2 ** 30, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
}

test.each([
  ["scan.pdf", () => pdfOf([""]), /no text.*OCR/],
  ["locked.pdf", () => pdfOf(["text"], { userPassword: "word" }), /password\. Save a copy/],
  ["cut.pdf", async () => (await pdfOf(["text"])).subarray(0, 200), /damaged.*save it again/],
  ["cut.docx", async () => (await wordOf([])).subarray(0, 900), /damaged.*save it again/],
  ["old.xls", async () => oldOffice, /old Office format\. Save it as/],
  ["locked.xlsx", async () => oldOffice, /password\. Save a copy/],
  ["swollen.xlsx", swollen, /limit of 200 MB\. Split it/],
])("%s is refused with cause and fix", async (name, make, expected) => {
  expect(await reading(name, await make())()).toEqual({
    isError: true,
    text: expect.stringMatching(expected),
  });
});

test("knowledge search finds documents and other encodings, and names what it cannot read", async () => {
  const dir = writeFolder({ "knowledge/ops/~$open.docx": "lock" });
  const put = (name: string, bytes: Buffer) => writeFileSync(join(dir, "knowledge/ops", name), bytes);
  put("manual.pdf", await pdfOf(["Preface", "Drain the node first."]));
  put("sites.txt", iconv.encode("The node is in Zürich.", "utf16"));
  put("old.doc", oldOffice);
  const scripted = [
    { type: "tool" as const, id: "use", name: "search_knowledge", input: { query: "drain node" } },
  ];

  const outcome = await stepper(undefined, { dir })({
    scripted,
    offers: [offer("search_knowledge")],
    knowledge: ["ops"],
  });

  expect(outcome.builtinResults[0].text.split(/\n+/)).toEqual([
    "Source: ops/manual.pdf (offset 18)",
    "# Page 2",
    "Drain the node first.",
    "Source: ops/sites.txt (offset 0)",
    "The node is in Zürich.",
    "[Not searched: ops/old.doc is in an old Office format. Save it as .docx, .xlsx or PDF.]",
  ]);
});
