// What every subject is given to do. A subject is a module whose default export takes a base URL, and gives a function
// that runs one task to its answer, streaming, with every delta consumed.
export const MODEL = "scripted";
export const API_KEY = "unused";
export const INSTRUCTIONS = "Read the ledger one page at a time.";
export const TOOL = {
  name: "read_page",
  description: "Read one page of the ledger.",
  input: { type: "object", properties: { page: { type: "string" } }, required: ["page"] },
};
export const NO_STEP_LIMIT = 100_000;
export const PAGE_BYTES = 1024;

/** A page is framed by its number, so that the server can tell that it came back whole and in its place. */
export function pageText(page) {
  const close = `(end of ${page})`;
  return `(start of ${page})`.padEnd(PAGE_BYTES - close.length, " rope, tar and canvas;") + close;
}

export const progress = { calls: 0, onCall() {} };

export function readPage({ page }) {
  progress.calls++;
  progress.onCall();
  return pageText(page);
}

/** `gapMs` above 0 makes the server write each event of a reply on its own. */
export const taskFor = ({ steps, words = 12, gapMs = 0 }) => `Ledger ${steps}/${words}/${gapMs}.`;
export const answerFor = (steps) => `All ${steps} pages were read.`;
