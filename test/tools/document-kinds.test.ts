import { basename, join } from "node:path";
import { describe, expect, it } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { documents, indexDocuments } from "../../src/tools/index.ts";
import { docxOf, paragraph, pptxOf, shape, xlsxOf, zipOf } from "./office.ts";
import { calling, folderWith, observationsOf, observe } from "./support.ts";

const read = (name, part?) => ["read_document", { name, part }];

async function linesOf(name, content) {
  const [{ text }] = await observe(documents(folderWith({ [name]: content })), read(name));
  return text.split("\n").slice(0, -1);
}

describe("Word", () => {
  it("reads what the page shows, with list numbers, notes and a table's headers", async () => {
    const item = (text, level) => paragraph(text, `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="1"/></w:numPr>`);
    const cell = (text, settings = "") => `<w:tc><w:tcPr>${settings}</w:tcPr>${paragraph(text)}</w:tc>`;
    const box = `<w:txbxContent>${paragraph("Boxed.")}</w:txbxContent>`;
    const body = `${paragraph("Urlaub", '<w:pStyle w:val="berschrift1"/>')}${item("Ask.", 0)}${item("Early.", 1)}${item("Go.", 0)}${item("Far.", 1)}
      <w:p><w:r><w:t>Take </w:t></w:r><w:del><w:r><w:delText>20</w:delText></w:r></w:del><w:ins><w:r><w:t>2</w:t></w:r></w:ins>
      <w:r><w:t>5 days &amp; rest.</w:t><w:footnoteReference w:id="2"/></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>Unseen.</w:t></w:r></w:p>
      <w:p><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></w:p>
      <w:tbl><w:tr>${cell("Team")}${cell("Days")}</w:tr><w:tr>${cell("Deck", '<w:vMerge w:val="restart"/>')}${cell("25")}</w:tr>
      <w:tr>${cell("", "<w:vMerge/>")}${cell("30")}</w:tr></w:tbl>`;
    const level = (at, format, text) =>
      `<w:lvl w:ilvl="${at}"><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
    const file = docxOf(body, {
      styles: '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>',
      numbering: `<w:abstractNum w:abstractNumId="7">${level(0, "decimal", "%1.")}${level(1, "lowerRoman", "%1(%2)")}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>`,
      footnotes: `<w:footnote w:id="2">${paragraph("Paid.")}</w:footnote>`,
      footer: `<w:ftr>${paragraph("Draft")}</w:ftr>`,
    });
    expect(await linesOf("a.docx", file)).toEqual([
      ...["# Urlaub", "1. Ask.", "1(i) Early.", "2. Go.", "2(i) Far.", "Take 25 days & rest. [footnote 2]", "Boxed."],
      ...[
        "[table 1, row 1] Team | Days",
        "[table 1, row 2] Team: Deck | Days: 25",
        "[table 1, row 3] Team: Deck | Days: 30",
      ],
      ...["[footnote 2] Paid.", "[footer] Draft"],
    ]);
  });
});

describe("Excel", () => {
  it.each([
    [[45293, "d/m/yy"], "2024-01-02"],
    [[45293.75, "m/d/yy h:mm AM/PM"], "2024-01-02 18:00"],
    [[1.5, "[h]:mm"], "36:00"],
    [[0.125, "0.0%"], "12.5%"],
    [[1234.5, "#,##0.00 €"], "1,234.50 €"],
    [[501, "00000"], "00501"],
    [0.1 + 0.2, "0.3"],
    ["<c><v>1861234567890123451</v></c>", "1861234567890123451"],
    ['<c t="b"><v>0</v></c>', "FALSE"],
    ['<c t="inlineStr"><is><r><t>a_x000D_</t></r><r><t>b</t></r></is></c>', "a b"],
    ["<c><f>A1*2</f><v>8</v></c>", "8"],
    ["<c><f>A1*2</f><v/></c>", "=A1*2"],
  ])("shows %j as %s", async (cell, shown) => {
    expect(await linesOf("a.xlsx", xlsxOf({ S: [[cell]] }))).toEqual([`[sheet S, row 1] ${shown}`]);
  });

  it("counts days from 1904 where the workbook does", async () => {
    const file = xlsxOf({ S: [[[43831, "d-mmm-yy"]]] }, { settings: 'date1904="1"' });
    expect(await linesOf("a.xlsx", file)).toEqual(["[sheet S, row 1] 2024-01-02"]);
  });

  it("finds headers under titles, in two rows, and for a second table", async () => {
    const rows = [
      ["Sales"],
      [undefined, 2023, undefined, 2024],
      ["Port", "In", "Out", "In", "Out"],
      ["Oban", 1, 2, 3, 4],
      [undefined, 5, 6, 7, 8],
      [],
      ["Mull", 9, undefined, 9, 9],
      [],
      ["Boat", "Seats"],
      ["Tern", 40],
    ];
    const lines = await linesOf("a.xlsx", xlsxOf({ S: rows }, { merged: "A4:A5" }));
    expect([4, 5, 7].map((at) => lines[at])).toEqual([
      "[sheet S, row 5] Port: Oban | 2023 In: 5 | 2023 Out: 6 | 2024 In: 7 | 2024 Out: 8",
      "[sheet S, row 7] Port: Mull | 2023 In: 9 | 2024 In: 9 | 2024 Out: 9",
      "[sheet S, row 10] Boat: Tern | Seats: 40",
    ]);
  });

  it("cites the row that search or lookup found", async () => {
    const fares = [
      ["Route", "Fare"],
      ["Oban. Return", 12],
      ["Mull", 30],
    ];
    const folder = folderWith({ "#1.xlsx": xlsxOf({ "Fares #2": fares }) });
    const url = (row) => `${join(folder, "#1.xlsx")}#sheet=Fares+%232&row=${row}`;
    expect(
      await observe(documents(folder), ["search", { query: "mull" }], ["lookup", { keyword: "oban" }]),
    ).toMatchObject([
      { text: "[#1, sheet Fares #2, row 3] Route: Mull | Fare: 30", sources: [{ url: url(3) }] },
      { text: "(Result 1 / 1) Route: Oban. Return | Fare: 12", sources: [{ url: url(2) }] },
    ]);
  });
});

it("reads slides in the order of the show, with their notes and tables", async () => {
  const row = (...cells) =>
    `<a:tr>${cells.map((text) => `<a:tc><a:p><a:t>${text}</a:t></a:p></a:tc>`).join("")}</a:tr>`;
  const file = pptxOf(
    { shapes: shape("Up 4%") + shape("Results", "title"), notes: "Smile." },
    { shapes: `<a:tbl>${row("Port", "Calls")}${row("Oban", "7")}</a:tbl>` },
  );
  expect(await linesOf("a.pptx", file)).toEqual([
    ...["[slide 1] Results", "Up 4%", "[notes] Smile."],
    ...["[slide 2, row 1] Port | Calls", "[slide 2, row 2] Port: Oban | Calls: 7"],
  ]);
});

describe("CSV and JSON", () => {
  it.each([
    'Part,Note,Price\n"Pipe, 5""",Bent,"1,5"\n',
    '\ufeffsep=;\r\nPart;Note;Price\r\nPipe, 5";Bent;1,5\r\n;;\r\n',
    'Stock, today\nExported;2024-01-02\nBy;Ann\nFor;Bo\nAt;Oban\nOn;Mull\n\nPart;Note;Price\nNut;Small;2\nPart;Note;Price\nPipe, 5";"Bent\n";1,5',
    Buffer.from('\ufeff\tPart\tNote\tPrice\r\tPipe, 5"\tBent\t1,5\r', "utf16le"),
  ])("gives a row its headers in %j", async (csv) => {
    expect((await linesOf("a.csv", csv)).at(-1)).toMatch(/^\[row \d+\] Part: Pipe, 5" \| Note: Bent \| Price: 1,5$/);
  });

  it("takes no row of values for a header", async () => {
    expect(await linesOf("a.csv", "Ann,30\nBo,41")).toEqual(["[row 1] Ann | 30", "[row 2] Bo | 41"]);
  });

  it("names a long row in each of its pieces", async () => {
    const lines = await linesOf("a.csv", `Id,Story\nT-7,${"It rained all day. ".repeat(60)}`);
    expect(lines.slice(1).map((line) => /Id: T-7 \| /.test(line))).toEqual([true, true]);
  });

  it("makes each record of a JSON file a row, with its numbers as written", async () => {
    const json =
      '{"shop":"Tern", /* c */ "orders":[{"id":1861234567890123451,"to":{"city":"Oban"},"items":[{"sum":1.50}],"tags":["a","b"],"x":null},]}';
    expect(await linesOf("a.json", json)).toEqual([
      "shop: Tern",
      "[orders[0]] id: 1861234567890123451 | to.city: Oban | items[0].sum: 1.50 | tags: a | tags: b",
    ]);
    expect(await linesOf("a.json", '{"a":1}\r\n{"a":NaN}\r\n')).toEqual(["[record 1] a: 1", "[record 2] a: NaN"]);
  });
});

it("reads an Office file as what it is, if it has another one's extension", async () => {
  expect(await linesOf("a.docx", pptxOf({ shapes: shape("Hi") }))).toEqual(["[slide 1] Hi"]);
});

it("names each damaged, locked or inflating file with its cause, and indexes the rest", async () => {
  const good = docxOf(paragraph("Kept."), {}, 0);
  const bomb = docxOf(" ".repeat(30 * 2 ** 20));
  const lying = Buffer.from(bomb);
  lying.writeUInt32LE(99, lying.lastIndexOf("word/document.xml") - 22);
  const compound = (inside) => Buffer.concat([Buffer.from("d0cf11e0", "hex"), Buffer.from(inside, "utf16le")]);
  const faults = {
    "bomb.docx": [bomb, /unpacks to over/],
    "lying.docx": [lying, /damaged \(too many bytes/],
    "echo.xlsx": [xlsxOf({ S: Array(2000).fill(["x".repeat(30_000)]) }), /unpacks to over/],
    "deep.docx": [docxOf("<w:p>".repeat(999)), /nested/],
    "cut.docx": [good.subarray(0, 300), /damaged/],
    "flipped.docx": [Buffer.from(good.toString("latin1").replace("Kept", "Lost"), "latin1"), /checksum/],
    "locked.xlsx": [compound("EncryptedPackage"), /password/],
    "old.docx": [compound("WordDocument"), /Office 2003/],
    "page.xlsx": ["<html>", /not an Office file/],
    "other.pptx": [zipOf({ a: "b" }), /no Office document/],
    "scan.pptx": [pptxOf({ shapes: "" }), /no text/],
    "open.csv": ['a,b\n1,"x\n2,y\n', /row 2.*quote/],
    "swallows.csv": ['a,b\n1,"x\n2,"y"\n3,z', /row 2.*quote/],
    "cut.json": ['[\n{"a":', /line 2/],
    "deep.json": ["[".repeat(99_999), /nested/],
  };
  const files = Object.fromEntries(Object.entries(faults).map(([name, [content]]) => [name, content]));
  const { documents: count, unreadable } = await indexDocuments(
    folderWith({ ...files, "good.docx": good, "~$good.docx": "x" }),
  );
  expect(count).toBe(1);
  expect(Object.fromEntries(unreadable.map(({ path, reason }) => [basename(path), reason]))).toEqual(
    Object.fromEntries(Object.entries(faults).map(([name, [, cause]]) => [name, expect.stringMatching(cause)])),
  );
});

describe("listing and reading", () => {
  const FILES = {
    "hr/a.md": "# Handbook\n\nBe kind.",
    "it/a.md": "Reboot.",
    "b.doc": "",
    "c.jsonl": '{"text":"x"}\n{"text":"y"}',
  };

  it("lists every file, and reads one by its name or title, but nothing outside the index", async () => {
    const outside = join(folderWith({ "secret.md": "No." }), "secret.md");
    const tools = documents(folderWith(FILES), { onUnreadable: () => {} });
    const names = ["handbook", "it/a.md", "c", "a.md", "b.doc", outside];
    const found = await observe(tools, ["list_documents", {}], ...names.map((name) => read(name)), read("c", 2));
    expect(found.map(({ text }) => text)).toEqual(
      [
        /^c.jsonl \(2 records\)\nhr\/a.md \(Handbook\)\nit\/a.md\nb.doc cannot be read/,
        /^Be kind.\n\[part 1 of 1; that is the end\]$/,
        /^Reboot/,
        /^\[c.jsonl:1\] x\n\[c.jsonl:2\] y/,
        /Several.*hr\/a.md, it\/a.md/,
        /b.doc cannot be read.*Export/,
        /^Error: No document has that name/,
        /^Error: There is no part \d+. The last is part 1.$/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  it("gives way to the agent's own tool of a name, wherever the set is spread", async () => {
    const set = documents(folderWith({ "a.md": "Theirs." }));
    const read_document = tool({ description: "Mine.", input: { type: "object" }, risk: "read", run: () => "Mine." });
    for (const tools of [{ read_document, ...set }, { ...set, read_document }, () => ({ read_document, ...set })]) {
      const found = await observe(tools, read("a"), ["list_documents", {}]);
      expect(found.map(({ text }) => text)).toEqual(["Mine.", "a.md"]);
    }
  });

  it("gives every sentence once, in parts that a small window shows uncut", async () => {
    const sentences = Array.from({ length: 300 }, (_, at) => `Rule ${at} holds.`);
    const tools = documents(folderWith({ "rules.txt": sentences.join(" ") }));
    const replies = ({ messages }, at) =>
      /that is the end/.test(messages.at(-1).text) ? "Done." : calling(read("rules", at + 1));
    const model = { ...scriptedModel(replies), describe: async () => ({ contextTokens: 4096 }) };
    const parts = observationsOf(await createAgent({ model, protocol: "native", tools }).run("Sum up."));
    expect(parts.length).toBeGreaterThan(2);
    expect(parts.flatMap(({ text }) => text.match(/Rule \d+ holds\./g))).toEqual(sentences);
  });
});
