// Real documents, written by other libraries than those that read them.
import { buffer } from "node:stream/consumers";
import { Document, type FileChild, Packer } from "docx";
import PDFDocument from "pdfkit";
import writeWorkbook, { type SheetData } from "write-excel-file/node";

/** An empty text makes a page with only a drawing on it. */
export function pdfOf(pages: string[], options: PDFKit.PDFDocumentOptions = {}): Promise<Buffer> {
  const document = new PDFDocument({ ...options, autoFirstPage: false });
  for (const text of pages) document.addPage().rect(9, 9, 9, 9).stroke().text(text);
  document.end();
  return buffer(document);
}

export const wordOf = (children: FileChild[]): Promise<Buffer> =>
  Packer.toBuffer(new Document({ sections: [{ children }] }));

export const workbookOf = (sheets: Record<string, SheetData>): Promise<Buffer> =>
  writeWorkbook(Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }))).toBuffer();
