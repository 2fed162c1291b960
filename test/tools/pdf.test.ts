// The thread that reads PDFs is loaded from dist, so build first.
import { deflateSync } from "node:zlib";
import { expect, it } from "vitest";
import { readPdf } from "../../src/tools/text/pdf.ts";
import { pdfOf } from "./support.ts";

const HELVETICA = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>";

function pdf(content: Buffer, { keys = "", font = HELVETICA, annotations = "" } = {}): Buffer {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [] >> >>",
    "<< /Type /Pages /Count 1 /Kids [3 0 R] >>",
    `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F ${font} >> >> /Contents 4 0 R /Annots [${annotations}] >>`,
    `<< /Length ${content.length} ${keys} >>\nstream\n${content.toString("latin1")}\nendstream`,
  ];
  const body = objects.map((object, at) => `${at + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.7\n${body}trailer\n<< /Root 1 0 R >>\n%%EOF`, "latin1");
}

const showing = (text: string) => Buffer.from(`BT /F 12 Tf 50 700 Td ${text} Tj ET`);

it("reads a font that names a standard character map", async () => {
  const descriptor = "<< /Type /FontDescriptor /FontName /Ryumin-Light /Flags 6 >>";
  const system = "<< /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >>";
  const inner = `<< /Type /Font /Subtype /CIDFontType0 /BaseFont /Ryumin-Light /FontDescriptor ${descriptor} /CIDSystemInfo ${system} >>`;
  const font = `<< /Type /Font /Subtype /Type0 /BaseFont /Ryumin-Light /Encoding /90ms-RKSJ-H /DescendantFonts [${inner}] >>`;
  expect(await readPdf(pdf(showing("<93fa967b>"), { font }))).toEqual(["日本"]);
});

it("reads what was filled in, but no password", async () => {
  const annotations = [
    "/Subtype /Widget /FT /Tx /T (f1) /TU (Town) /V (Leith)",
    "/Subtype /Widget /FT /Ch /T (size) /Opt [[(l) (Large)]] /V (l)",
    "/Subtype /Widget /FT /Tx /T (empty)",
    "/Subtype /Widget /FT /Tx /Ff 8192 /T (pin) /V (1234)",
    "/Subtype /FreeText /Contents (By noon)",
  ].map((keys) => `<< /Type /Annot /Rect [0 0 9 9] ${keys} >>`);
  const [page] = await readPdf(pdf(showing("(Order)"), { annotations: annotations.join(" ") }));
  expect(page.split("\n\n").sort()).toEqual(["By noon", "Order", "Town: Leith", "size: Large"]);
});

it("refuses a stream that inflates past the limit, also when packed twice, and reads the next PDF", async () => {
  const twice = deflateSync(deflateSync(Buffer.alloc(70 * 2 ** 20, " ")));
  const keys = "/Filter [/FlateDecode /FlateDecode]";
  await expect(readPdf(pdf(twice, { keys }))).rejects.toThrow(/over 128 MB/);
  const runs = Buffer.alloc(1_200_000, Buffer.from([129, 32]));
  await expect(readPdf(pdf(runs, { keys: "/Filter /RunLengthDecode" }))).rejects.toThrow(/over 128 MB/);
  expect(await readPdf(pdf(deflateSync(deflateSync(showing("(Fine)"))), { keys }))).toEqual(["Fine"]);
});

it("reads side by side, and one that is cancelled harms no other", async () => {
  const read = (text, signal?) => readPdf(Buffer.from(pdfOf(text)), signal).catch(({ name }) => name);
  expect(await Promise.all([read("a"), read("b", AbortSignal.abort()), read("c")])).toEqual([
    ["a"],
    "AbortError",
    ["c"],
  ]);
});
