// Node spends about a millisecond on each module that it loads, so the source is joined into few.
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "rolldown";
import { parseSync, Visitor } from "rolldown/utils";

const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
const files = [bin.thoughtloop, ...Object.values(exports).flatMap((entry) => entry.default ?? [])];
// `npm start` reads the flags of `run`, and PDFs and scripts each have a thread.
const names = [
  ...files.map((file) => /dist\/(.*)\.js$/.exec(file)[1]),
  "cli/commands/run",
  "tools/text/pdf-worker",
  "protocols/code/worker",
];

/** Loaded as packages, these would add a twentieth to a cold start. They are copied in, so they are devDependencies. */
const INLINED = ["@cfworker/json-schema", "eventsource-parser"];
/** Most runs call nothing of these built-ins, so each is loaded by the first call. */
const SELDOM_USED = ["node:crypto", "node:module", "node:os"];

/** An `import` of a built-in reads all its lazy exports, and so loads much of Node. This reads only those in use. */
const builtinsOnDemand = {
  name: "builtins-on-demand",
  transform: (code) =>
    code.replace(/^import (?!type )\{([^}]*)\} from "(node:[\w/]+)";/gm, (_, list, module) => {
      const used = list.split(",").filter((name) => name.trim() && !/^\s*type /.test(name));
      const lines = used.map((entry) => {
        const [name, alias = name] = entry.trim().split(" as ");
        const value = `process.getBuiltinModule("${module}").${name}`;
        const isFunction = /^[a-z]/.test(name) && typeof process.getBuiltinModule(module)[name] === "function";
        if (isFunction && SELDOM_USED.includes(module)) return `const ${alias} = (...args) => ${value}(...args);`;
        return `const ${alias} = /* @__PURE__ */ (() => ${value})();`;
      });
      return lines.join(" ");
    }),
};

/** V8 builds every `\p{…}` class of a regex literal just to check a file's syntax. `new RegExp` waits until it runs. */
const unicodePatternsOnDemand = {
  name: "unicode-patterns-on-demand",
  transform(code, file) {
    if (!code.includes("\\p{")) return null;
    const literals = [];
    const Literal = (node) => node.regex?.pattern.includes("\\p{") && literals.push(node);
    new Visitor({ Literal }).visit(parseSync(file, code).program);
    return literals.reduceRight((text, { start, end, regex }) => {
      const call = `/* @__PURE__ */ new RegExp(${JSON.stringify(regex.pattern)}, "${regex.flags}")`;
      return `${text.slice(0, start)} ${call}${text.slice(end)}`;
    }, code);
  },
};

/** For an `import()` into one of the groups below, rolldown adds a file that only re-exports. This removes it. */
const directImports = {
  name: "direct-imports",
  generateBundle(_, bundle) {
    const chunks = Object.values(bundle).filter(({ type }) => type === "chunk");
    for (const { fileName, code, isEntry } of chunks) {
      const target = /^export \{[\w ,]+\} from "\.\/(.*)";\s*$/.exec(code)?.[1];
      if (isEntry || !target || code.includes(" as ")) continue;
      for (const chunk of chunks) chunk.code = chunk.code.replaceAll(`/${basename(fileName)}"`, `/${target}"`);
      delete bundle[fileName];
    }
  },
};

function licenceOf(name) {
  const folder = `node_modules/${name}`;
  const { version, author, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const text = existsSync(`${folder}/LICENSE`) ? readFileSync(`${folder}/LICENSE`, "utf8") : "";
  return `${name} ${version}, by ${author}, under the ${license} licence.\n\n${text}`;
}

await build({
  input: Object.fromEntries(names.map((name) => [name, `src/${name}.ts`])),
  platform: "node",
  checks: { pluginTimings: false },
  external: (id) => /^(?!src\/)[\w@][^:]|^node:/.test(id) && !INLINED.includes(id),
  plugins: [builtinsOnDemand, unicodePatternsOnDemand, directImports],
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
writeFileSync("dist/THIRD-PARTY.txt", INLINED.map(licenceOf).join(""));
