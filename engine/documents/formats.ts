// Turns the bytes of a file into text. Its libraries are large and read strangers' files, so only `thread.ts` loads it.
import { extname } from "node:path";
import { fileTypeFromBuffer } from "file-type";
import type { Converted } from "./convert.js";

const MOST_UNPACKED_MB = 200;

type Format = (bytes: Buffer) => Promise<Converted>;

async function pdf(bytes: Buffer): Promise<Converted> {
  const { extractText, getDocumentProxy } = await import("unpdf");
  const document = await getDocumentProxy(new Uint8Array(bytes), { isEvalSupported: false, verbosity: 0 });
  const pages = (await extractText(document)).text.map((page) => page.trim());
  if (!pages.some(Boolean))
    return {
      problem: "has no text, only pictures, as a scan has. Run OCR on it, or send its pages as images",
    };
  const blank = "[This page has no text. It is empty, or a picture.]";
  return { text: pages.map((page, index) => `# Page ${index + 1}\n${page || blank}`).join("\n\n") };
}

/** Through HTML, since Mammoth's plain text has no rows, headings, links or footnotes. */
async function word(buffer: Buffer): Promise<Converted> {
  const [{ default: mammoth }, { convert }] = await Promise.all([import("mammoth"), import("html-to-text")]);
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const { value: html } = await mammoth.convertToHtml({ buffer }, { convertImage });
  const text = convert(html, {
    wordwrap: false,
    formatters: {
      marked(element, walk, builder, { prefix = "", suffix = "" }) {
        builder.addLiteral(prefix);
        walk(element.children, builder);
        builder.addLiteral(suffix);
      },
      title(element, walk, builder) {
        builder.openBlock({ leadingLineBreaks: 2 });
        builder.addLiteral("# ");
        walk(element.children, builder);
        builder.closeBlock({ trailingLineBreaks: 1 });
      },
    },
    selectors: [
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, format: "title" })),
      { selector: "a", options: { hideLinkHrefIfSameAsText: true } },
      { selector: "img", format: "marked", options: { prefix: "[picture]" } },
      { selector: "s", format: "marked", options: { prefix: "~", suffix: "~" } },
      { selector: "sup", format: "marked", options: { prefix: "^" } },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].flatMap((cell) => [
        { selector: cell, format: "marked", options: { prefix: "| " } },
        { selector: `${cell} > p`, format: "marked", options: { suffix: " " } },
      ]),
    ],
  });
  return { text };
}

/** Excel shows 15 digits, and stores the noise of binary fractions after them. */
const numberText = (stored: string): string =>
  /^-?\d+$/.test(stored)
    ? stored
    : Number(stored).toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 15 });

/** Excel counts days from here, so a time of day or a duration is a date soon after. */
const DAY_ZERO = Date.UTC(1899, 11, 30);
const FIRST_DATE = Date.UTC(1901, 0);

function dateText(date: Date): string {
  const time = Math.round(date.getTime() / 1000) * 1000;
  const written = new Date(time).toISOString().slice(0, 19);
  if (time >= FIRST_DATE || time < DAY_ZERO) return written.replace("T00:00:00", "").replace("T", " ");
  return String(Math.floor((time - DAY_ZERO) / 3600_000)).padStart(2, "0") + written.slice(13);
}

async function excel(bytes: Buffer): Promise<Converted> {
  const [{ default: readWorkbook }, { stringify }] = await Promise.all([
    import("read-excel-file/node"),
    import("csv-stringify/sync"),
  ]);
  const cast = { date: dateText, boolean: (value: boolean) => (value ? "TRUE" : "FALSE") };
  const sheets = await readWorkbook(bytes, { parseNumber: numberText });
  return {
    text: sheets.map(({ sheet, data }) => `# Sheet: ${sheet}\n${stringify(data, { cast })}`).join("\n"),
  };
}

/** An archive that lies about its sizes is stopped by the limit on memory. */
const zipped =
  (format: Format): Format =>
  async (bytes) => {
    const { unzipSync } = await import("fflate");
    let size = 0;
    unzipSync(bytes, {
      filter({ originalSize }) {
        size += originalSize;
        return false;
      },
    });
    if (size <= MOST_UNPACKED_MB * 2 ** 20) return format(bytes);
    return {
      problem: `unpacks to more than the limit of ${MOST_UNPACKED_MB} MB. Split it, or export the part that matters`,
    };
  };

const formats = new Map<string, Format>([
  ["pdf", pdf],
  ["docx", zipped(word)],
  ["docm", zipped(word)],
  ["xlsx", zipped(excel)],
  ["xlsm", zipped(excel)],
]);

const locked = { problem: "is protected by a password. Save a copy without one" };

/** With fewer bytes outside ASCII, and less confidence in percent, the detector only guesses. */
const LEAST_EVIDENCE = { bytes: 10, confidence: 30 };

async function plain(bytes: Buffer): Promise<Converted> {
  const [{ analyse }, { default: iconv }] = await Promise.all([import("chardet"), import("iconv-lite")]);
  const { name = "", confidence = 0 } = analyse(bytes)[0] ?? {};
  const isGuess =
    confidence < LEAST_EVIDENCE.confidence &&
    bytes.filter((byte) => byte > 127).length < LEAST_EVIDENCE.bytes;
  const encoding = isGuess ? "windows-1252" : name;
  const text = iconv.encodingExists(encoding) ? iconv.decode(bytes, encoding) : "\0";
  return text.includes("\0")
    ? {
        problem:
          "is not a text file, nor a PDF, Word or Excel file. Send a text export, such as CSV in UTF-8",
      }
    : { text };
}

export async function textFrom(name: string, bytes: Buffer): Promise<Converted> {
  const named = formats.get(extname(name).slice(1).toLowerCase());
  try {
    const { ext = "" } = (await fileTypeFromBuffer(bytes)) ?? {};
    // Office keeps an encrypted file in the container of its old formats.
    if (ext === "cfb")
      return named ? locked : { problem: "is in an old Office format. Save it as .docx, .xlsx or PDF" };
    return await (formats.get(ext) ?? named ?? plain)(bytes);
  } catch (error) {
    if ((error as Error).name === "PasswordException") return locked;
    return { problem: "is damaged, or not what its name says. Open it, and save it again" };
  }
}
