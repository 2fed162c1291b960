// Node spends about a millisecond on each module that it loads, so the source is joined into few.
import { chmodSync, readFileSync } from "node:fs";
import { build } from "rolldown";

const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
const files = [bin.thoughtloop, ...Object.values(exports).flatMap((entry) => entry.default ?? [])];
// `npm start` reads the flags of `run`, and PDFs and scripts each have a thread.
const names = [
  ...files.map((file) => /dist\/(.*)\.js$/.exec(file)[1]),
  "cli/commands/run",
  "tools/text/pdf-worker",
  "protocols/code/worker",
];

/** An `import` of a built-in reads all its lazy exports, and so loads much of Node. This reads only those in use. */
const builtinsOnDemand = {
  name: "builtins-on-demand",
  transform: (code) =>
    code.replace(/^import (?!type )\{([^}]*)\} from ("node:[\w/]+");/gm, (_, list, module) => {
      const used = list.split(",").filter((name) => name.trim() && !/^\s*type /.test(name));
      const lines = used.map((entry) => {
        const [name, alias = name] = entry.trim().split(" as ");
        return `const ${alias} = /* @__PURE__ */ (() => process.getBuiltinModule(${module}).${name})();`;
      });
      return lines.join(" ");
    }),
};

await build({
  input: Object.fromEntries(names.map((name) => [name, `src/${name}.ts`])),
  platform: "node",
  checks: { pluginTimings: false },
  external: /^(?!src\/)[\w@][^:]|^node:/,
  plugins: [builtinsOnDemand],
  preserveEntrySignatures: "allow-extension",
  output: {
    dir: "dist",
    cleanDir: true,
    chunkFileNames: "parts/[name]-[hash].js",
    minifyInternalExports: false,
    comments: { jsdoc: false },
    codeSplitting: {
      // Each group takes in what it imports, unless an earlier one has that.
      groups: [
        { name: "core", test: /src[\\/]index\.ts$/ },
        { name: "sqlite", test: /journals[\\/]sqlite[\\/]index\.ts$/ },
        { name: "tool-calls", test: /protocols[\\/]tool-calls[\\/]index\.ts$/ },
        { name: "wire", test: /models[\\/]chat[\\/]index\.ts$/ },
      ].map((group, index) => ({ ...group, priority: 10 - index })),
    },
  },
});
chmodSync(bin.thoughtloop, 0o755);
