import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { decodeText } from "../../src/text/decode.ts";
import { searchTerms } from "../../src/text/words.ts";
import { readHtml } from "../../src/tools/text/html.ts";
import { restoreCharacters } from "../../src/tools/text/pdf.ts";
import { sentencesOf } from "../../src/tools/text/sentences.ts";

describe("decodeText", () => {
  it.each(["utf-8", "utf-16le", "utf-16be", "utf-32le"])("reads %s with a mark", (encoding) => {
    const text = "Phở 北京 🙂\r\n";
    expect(decodeText(iconv.encode(text, encoding, { addBOM: true }))).toEqual({ text, encoding, bom: true });
  });

  it.each([
    ["utf-16le", "A café in 北京."],
    ["utf-16be", "A café in 北京."],
    ["windows-1252", "Größe: 5 €"],
    ["windows-1252", "It’s “fine” — really."],
    ["macintosh", "The café opens at nine. Señor Müller’s here."],
    ["gb18030", "长城位于北京北部。"],
    ["big5", "台北是台灣的首都，有很多夜市。"],
    ["shift_jis", "東京は日本の首都です。"],
    ["windows-1251", "Маяк стоит на берегу моря."],
  ])("recognises %s: %s", (encoding, text) => {
    expect(decodeText(iconv.encode(text, encoding))).toEqual({ text, encoding, bom: false });
  });

  it("takes a declared charset, unless the text was saved again as UTF-8", () => {
    expect(decodeText(iconv.encode("да", "koi8-r"), "KOI8-R").text).toBe("да");
    expect(decodeText(Buffer.from("да"), "koi8-r").text).toBe("да");
  });

  it("keeps UTF-8 that is cut short, and refuses binary data", () => {
    expect(decodeText(Buffer.from("北京的长城").subarray(0, -1)).text).toBe("北京的长\ufffd");
    expect(() => decodeText(Uint8Array.from({ length: 999 }, (_, at) => at * 7))).toThrow(/binary/);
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

it("reads what a page shows, and keeps cells apart", () => {
  const html = `<title>A &amp; B</title><style>p{}</style><script>run()</script><nav>Menu</nav><h1>Tides</h1>
    <p hidden>no</p><p style="color:red; DISPLAY: none">no</p><table><tr><td>1</td><td>2</td></tr></table>`;
  expect(readHtml(Buffer.from(html))).toEqual({ title: "A & B", text: "Tides\n\n| 1 | 2 |" });
});

it("gives up on a page that nests without end", () => {
  expect(() => readHtml(Buffer.from("<b>".repeat(15_000)))).toThrow(/nest too deeply/);
  expect(() => readHtml(Buffer.from("<li><dt>".repeat(200_000)), { timeLimitMs: 20 })).toThrow(/takes over/);
});

it("turns the radicals in a PDF's text back into characters", () => {
  expect(restoreCharacters("\u2f0b达岭\u2ed3城，\u2ec4边")).toBe("八达岭长城，西边");
});
