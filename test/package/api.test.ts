// What users may rely on. A line that goes from a snapshot, or changes, is a break; `vitest -u` records an addition.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { commandsUnder, inertProgram } from "../support/commands.ts";
import { ROOT } from "../support/needs.ts";

const statementsOf = (file) =>
  readFileSync(file, "utf8")
    .replace(/^ *\/\*\*.*?\*\/\n/gms, "")
    .split(/^(?=export |import |declare |interface |type )/m)
    .map((text) => text.trim());
const declaredName = (statement) =>
  /^(?:export )?(?:declare )?(?:function|const|class|interface|type) (\w+)/.exec(statement)?.[1];
const namesFrom = (statement, file) => {
  const [, list, path] = /^(?:export|import) (?:type )?\{(.*)\} from "(\..*)\.[jt]s"/s.exec(statement) ?? [];
  return (list?.split(",") ?? [])
    .map((name) => ({ name: name.replace(/\btype /, "").trim(), file: join(dirname(file), `${path}.d.ts`) }))
    .filter(({ name }) => name);
};

/** Adds the declaration of `name`, and of every type of ours that it mentions. */
function declare(name, file, found) {
  const statements = statementsOf(file);
  const own = statements.filter((statement) => declaredName(statement) === name);
  const elsewhere = statements.flatMap((statement) => namesFrom(statement, file)).find((other) => other.name === name);
  if (own.length === 0) return elsewhere && declare(name, elsewhere.file, found);
  const text = own.join("\n").replace(/^(export )?(declare )?/gm, "");
  // The experimental contracts expose the run's inner state, which is no promise.
  if (found.has(text) || name === "State") return;
  found.add(text);
  for (const mentioned of new Set(text.match(/\b[A-Z]\w+/g))) declare(mentioned, file, found);
}

it("the library's exports and their types are as recorded", async () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const declarations = new Set();
  const lists = Object.entries(exports)
    .filter(([, { types }]) => types)
    .map(([subpath, { types }]) => {
      const file = join(ROOT, types);
      const exported = statementsOf(file).filter((statement) => statement.startsWith("export"));
      const names = exported.flatMap(
        (statement) => declaredName(statement) ?? namesFrom(statement, file).map(({ name }) => name),
      );
      for (const name of names) declare(name, file, declarations);
      return `thoughtloop${subpath.slice(1)}: ${[...new Set(names)].sort().join(", ")}`;
    });
  await expect(`${[lists.join("\n"), ...[...declarations].sort()].join("\n\n")}\n`).toMatchFileSnapshot(
    "fixtures/library.txt",
  );
});

it("the commands and their flags are as recorded", async () => {
  const lines = commandsUnder(await inertProgram()).map((command) => {
    const path = command.parent.parent ? `${command.parent.name()} ${command.name()}` : command.name();
    return [`${path} ${command.usage()}`, ...command.options.map(({ flags }) => `  ${flags}`).sort()].join("\n");
  });
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("fixtures/commands.txt");
});
