// Puts a `local:` model in the cache folder, unless it is there, and checks that it loads.
import "./ensure-built.mjs";

const { createModel } = await import("../dist/index.js");

let stage;
await createModel(process.argv[2]).describe({
  signal: new AbortController().signal,
  onProgress({ label }) {
    if (label !== stage) console.error(label);
    stage = label;
  },
});
