import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { decodeText } from "../../src/text/decode.ts";
import { sentencesOf } from "../../src/text/sentences.ts";
import { searchTerms } from "../../src/text/words.ts";
import { encodingOf, readHtml } from "../../src/tools/text/html.ts";
import { restoreCharacters } from "../../src/tools/text/pdf.ts";

describe("decodeText", () => {
  const text = "Phở 北京 🙂\r\n";

  it.each(["utf-8", "utf-16le", "utf-16be"])("reads %s with a mark", (encoding) => {
    expect(decodeText(iconv.encode(text, encoding, { addBOM: true }))).toBe(text);
  });

  it.each([
    ["windows-1252", iconv.encode("Größe: 5 €", "windows-1252"), "not valid UTF-8"],
    ["GBK", iconv.encode("长城位于北京北部。", "gbk"), "not valid UTF-8"],
    ["UTF-8 that is cut short", Buffer.from("北京").subarray(0, -1), "not valid UTF-8"],
    ["UTF-16 that is cut short", Buffer.from("\ufeffab", "utf16le").subarray(0, -1), "not valid UTF-16LE"],
    ["UTF-16 without a mark", Buffer.from("plain", "utf16le"), "zero bytes"],
    ["UTF-32", iconv.encode("plain", "utf-32le", { addBOM: true }), "zero bytes"],
  ])("refuses %s, with the cause and the mend", (_, bytes, cause) => {
    expect(() => decodeText(bytes)).toThrow(new RegExp(`${cause}.*Save it as UTF-8`));
  });

  it("takes the encoding that a page declares", () => {
    const page = iconv.encode('<!-- <meta charset="gbk"> --><meta charset="latin1">5 € “off”', "windows-1252");
    expect(decodeText(page, encodingOf(page))).toContain("5 € “off”");
  });
});

it("folds terms, and pairs characters where there are no spaces", () => {
  expect(searchTerms("ĐÀ NẴNG's Straße, ﬁne Ａ-113")).toEqual(["da", "nang", "s", "strasse", "fine", "a", "113"]);
  expect(searchTerms("去Beijing北京")).toEqual(["去", "beijing", "北", "北京", "京"]);
});

it("splits sentences across wrapped lines, but not at initials or within numbers", () => {
  const text =
    "Dr. Ames paid 3.50 to J. R. Okoro for a ticket on the evening\nferry. It sank!\n- rope\n- oars\n\n好。走吧";
  expect(sentencesOf(text)).toEqual([
    "Dr. Ames paid 3.50 to J. R. Okoro for a ticket on the evening ferry.",
    "It sank!",
    "- rope",
    "- oars",
    "好。",
    "走吧",
  ]);
  expect(sentencesOf("x".repeat(1500)).map(({ length }) => length)).toEqual([600, 600, 300]);
});

it.each([
  [["See https://example.com/?Page=2 for a!=B.", "Then stop."], " "],
  [['"Stop!" he said at Yahoo! in May.', "1. Go on."], " "],
  [["هل أنت هنا؟", "نعم."], " "],
  [["他说：“好。”", '她说："行。"', "iPhone到了。"], ""],
])("ends sentences as a reader would: %j", (sentences, gap) => {
  expect(sentencesOf(sentences.join(gap))).toEqual(sentences);
});

it("finds every sentence of a long paragraph", () => {
  const sentences = Array.from({ length: 3000 }, (_, n) => `Dr. Ames rang ${n} times.`);
  expect(sentencesOf(sentences.join(" "))).toEqual(sentences);
});

it("reads what a page shows, and keeps cells apart", () => {
  const html = `<title>A &amp; B</title><style>p{}</style><script>run()</script><nav>Menu</nav><h1>Tides</h1>
    <p hidden>no</p><p style="color:red; DISPLAY: none">no</p><table><tr><td>1</td><td>2</td></tr></table>`;
  expect(readHtml(html)).toEqual({ title: "A & B", text: "Tides\n\n| 1 | 2 |" });
});

it("gives up on a page that nests without end", () => {
  expect(() => readHtml("<b>".repeat(15_000))).toThrow(/nest too deeply/);
  expect(() => readHtml("<li><dt>".repeat(200_000), { timeLimitMs: 20 })).toThrow(/takes over/);
});

it("turns the radicals in a PDF's text back into characters", () => {
  expect(restoreCharacters("\u2f0b达岭\u2ed3城，\u2ec4边")).toBe("八达岭长城，西边");
});
