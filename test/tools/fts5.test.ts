import { expect, it, vi } from "vitest";
import { indexDocuments } from "../../src/tools/index.ts";
import { folderWith } from "./support.ts";

it("indexes through libsql where Node's own SQLite has no full-text search", async () => {
  class DatabaseSync {
    exec() {
      throw new Error("no such module: fts5");
    }
    close() {}
  }
  const { getBuiltinModule } = process;
  const spy = vi.spyOn(process, "getBuiltinModule");
  spy.mockImplementation((name) => (name === "node:sqlite" ? { DatabaseSync } : getBuiltinModule(name)));
  expect(await indexDocuments(folderWith({ "a.md": "Lanterns." }))).toMatchObject({ documents: 1 });
  expect(spy).toHaveBeenCalledWith("node:sqlite");
});
