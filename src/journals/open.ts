import { fileURLToPath } from "node:url";
import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";

export const isPostgresUrl = (location: string): boolean => /^postgres(ql)?:/i.test(location);

/** A SQLite file's path, or a `postgres://` URL. A journal that cannot be read is refused here, before any work. */
export async function openJournal(location: string): Promise<Journal> {
  const journal = await journalAt(location);
  try {
    await journal.find("");
    return journal;
  } catch (error) {
    await journal.close();
    throw error;
  }
}

async function journalAt(location: string): Promise<Journal> {
  if (isPostgresUrl(location)) return (await import("./postgres/index.ts")).postgresJournal(location);
  const scheme = /^([a-z][\w+.-]+):\/\//i.exec(location)?.[1];
  if (scheme && scheme !== "file") {
    // Only the scheme is named: the rest may hold a password.
    const message = `A journal is a file's path or a postgres:// URL, and ${scheme}:// is neither.`;
    throw new ThoughtloopError("journal-invalid", message);
  }
  const { sqliteJournal } = await import("./sqlite/index.ts");
  return sqliteJournal(scheme ? fileURLToPath(location) : location);
}
