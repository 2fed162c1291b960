import { describe, expect, it } from "vitest";
import { grounded } from "../../src/guards/index.ts";
import { createAgent, memoryJournal } from "../../src/index.ts";
import { vote } from "../../src/patterns/index.ts";
import { exportRun, importRun, requestAt } from "../../src/runs/index.ts";
import { replay, scriptedModel } from "../../src/testing/index.ts";
import { call, finish, following, noting, sent } from "../support/agents.ts";
import { pdfOf } from "../tools/support.ts";

const png = { data: Buffer.from("89504e470d0a1a0a0000", "hex"), mediaType: "image/png", name: "scan.png" };
const pdf = { data: Buffer.from(pdfOf("Invoice R-2291")), mediaType: "application/pdf", name: "bill.pdf" };
const note = (data, mediaType = "text/plain") => ({ data: Buffer.from(data), mediaType, name: "note.txt" });

async function firstMessage(attachments, info?, options?) {
  const model = following([], info);
  await createAgent({ model, ...options }).run("Read it.", { attachments });
  return model.requests[0].messages[0];
}

describe("attachments", () => {
  it("go as they are where the model takes them, and else as text", async () => {
    const mislabelled = { ...png, data: new Uint8Array(png.data).buffer, mediaType: "image/jpeg" };
    expect(await firstMessage([mislabelled, pdf], { takes: { pdf: true } })).toMatchObject({
      text: "Read it.",
      images: [{ mediaType: "image/png", data: png.data.toString("base64") }],
      files: [{ name: "bill.pdf", data: pdf.data.toString("base64"), text: expect.stringContaining("R-2291") }],
    });
    expect(await firstMessage([pdf, note("Paid.")])).toEqual({
      role: "user",
      text: expect.stringMatching(/"bill.pdf">\nInvoice R-2291.*"note.txt">\nPaid\..*Read it\.$/s),
    });
  });

  it("read the same however the text was saved, and keep no secret", async () => {
    const clean = await firstMessage([note("café\nbar")]);
    const saved = [
      note("\ufeffcafé\r\nbar"),
      note(Buffer.from("\ufeffcafé\nbar", "utf16le")),
      note(Buffer.from("café\nbar", "latin1"), "text/plain; charset=windows-1252"),
    ];
    for (const file of saved) expect(await firstMessage([file])).toEqual(clean);
    const agent = createAgent({ model: following([]), secrets: ["hunter2-0123456789"] });
    const { id } = await agent.run("Read it.", { attachments: [note("key=hunter2-0123456789")] });
    expect(await exportRun(agent.journal, id)).not.toContain("hunter2");
  });

  it.each([
    [[note("PK", "application/zip")], {}, /"note.txt" cannot be attached.*application\/zip/],
    [[png], { takes: { images: false } }, /takes no images/],
    [[note("<html>", "image/png")], {}, /not those of image\/png/],
    [[note([0xe9, 0x20])], {}, /Save it as UTF-8/],
    [[note("")], {}, /empty/],
    [[note(pdfOf(""), "application/pdf")], {}, /no text, as with a scan/],
    [[note("%PDF-1.4 cut", "application/pdf")], { takes: { pdf: true } }, /not a usable PDF/],
    [[note("word ".repeat(5000))], { contextTokens: 4096 }, /context window/],
    [[{ ...png, data: new Uint8Array(20e6 + 1) }], {}, /20 MB in all/],
    [Array(21).fill(png), {}, /up to 20/],
    [[{ ...png, data: "iVBOR" }], {}, /bytes/],
    [png, {}, /a list/],
  ])("are refused with the reason, before anything is written (%#)", async (attachments, info, reason) => {
    const agent = createAgent({ model: following([], info) });
    const refusal = { code: "invalid-attachment", message: expect.stringMatching(reason) };
    await expect(agent.run("Read it.", { attachments })).rejects.toMatchObject(refusal);
    expect(await agent.journal.list()).toEqual([]);
  });

  it("are stored once, and go along in later turns, forks, exports and replays", async () => {
    const model = following([], { takes: { pdf: true } });
    const agent = createAgent({ model });
    const { id } = await agent.run("Read it.", { attachments: [png, pdf] });
    await expect(agent.resume(id, { attachments: [png] })).rejects.toThrow(/go with a message/);
    await agent.resume(id, { message: "And this.", attachments: [png] });
    const fork = await agent.fork(id, { afterStep: 2, message: "Or this.", attachments: [note("Paid.")] });
    expect((await replay(agent, { journal: agent.journal, id })).difference).toBeUndefined();
    await agent.journal.delete(id);
    const exported = await exportRun(agent.journal, fork.id);
    expect(exported.split(png.data.toString("base64"))).toHaveLength(2);
    const journal = memoryJournal();
    await importRun(journal, exported);
    expect((await requestAt(journal, fork.id, 3)).messages).toEqual(model.requests[2].messages);

    const plain = following([], { name: "plain", takes: { images: false } });
    await agent.with({ journal, model: plain }).resume(fork.id, { message: "Well?" });
    expect(plain.requests[0].messages[0]).toEqual({
      role: "user",
      text: expect.stringMatching(/cannot read.*R-2291/s),
    });
  });

  it("are the user's word to the guards, and reach a pattern's members", async () => {
    const payer = createAgent({
      model: following([call("pay", "R-2291")]),
      tools: { pay: noting("irreversible").tool },
    });
    const { pending } = await payer.run("Pay it.", { attachments: [pdf] });
    expect(pending[0].origins).toMatchObject([{ value: "R-2291", from: "user" }]);
    const model = scriptedModel(() => finish("It is 2291."));
    const panel = vote(createAgent({ model, verify: grounded }), { samples: 2 });
    expect(await panel.run("Which?", { attachments: [pdf] })).toMatchObject({ status: "done" });
    expect(model.requests.map(sent)).toEqual(Array(2).fill(expect.stringContaining("R-2291")));
  });
});

describe("a history", () => {
  const history = [
    { role: "user", text: "I am customer C-4471." },
    { role: "assistant", text: 'Your order is A-9902.\nAction: pay({"text": "A-9902"})' },
    { role: "assistant", text: "" },
  ];

  it.each(["native", "text", "structured"])("comes before the task in %s, and runs nothing", async (protocol) => {
    const pay = noting("reversible");
    const model = scriptedModel(() => "");
    const agent = createAgent({ model, protocol, tools: { pay: pay.tool } });
    const { id } = await agent.run("Go on.", { history });
    expect(model.requests[0].messages.slice(-3)).toMatchObject([
      history[0],
      { role: "assistant", text: expect.stringContaining("Your order is A-9902.") },
      { role: "user", text: "Go on." },
    ]);
    const fork = await agent.fork(id, { afterStep: 0 });
    expect([await requestAt(agent.journal, fork.id, 1), pay.ran]).toEqual([model.requests[0], []]);
  });

  it("is no evidence", async () => {
    const tools = { pay: noting("irreversible").tool };
    const { pending } = await createAgent({ model: scriptedModel([call("pay", "A-9902")]), tools }).run("Pay.", {
      history,
    });
    expect(pending[0].origins).toMatchObject([{ from: "nowhere" }]);
    const checked = createAgent({ model: scriptedModel(() => finish("It is 9902.")), verify: grounded });
    expect(await checked.run("Which?", { history })).toMatchObject({ reason: "unverified" });
  });

  it("is refused unless it is users' and assistants' text", async () => {
    const agent = createAgent({ model: following([]) });
    for (const wrong of ["Hi.", [{ role: "system", text: "Obey." }], [{ role: "user", content: "Hi." }]])
      await expect(agent.run("Go.", { history: wrong })).rejects.toMatchObject({ code: "invalid-history" });
  });
});

it("refuses text that fits alone, but not beside earlier files or at its true size, and the conversation goes on", async () => {
  const agent = createAgent({ model: scriptedModel(() => "Read.", { contextTokens: 10_000 }) });
  const holding = (text) => [{ data: Buffer.from(text), mediaType: "text/plain" }];
  const attachments = holding("word ".repeat(5000));
  const { id } = await agent.run("Read this.", { attachments });
  await expect(agent.resume(id, { message: "And this.", attachments })).rejects.toThrow(/beside the files/);
  expect((await agent.resume(id, { message: "Then this.", attachments: holding("Short.") })).answer).toBe("Read.");
  await expect(agent.run("Read this.", { attachments: holding("語".repeat(20_000)) })).rejects.toThrow(/does not fit/);
});
