// On Unix, a process that opens and closes a database's file by other means drops SQLite's locks on it.

/** The real paths of the SQLite journals that this process has open. */
export const openDatabases = new Map<{ close(): void }, string>();

/** Whether a real path is one of them, or a file that SQLite keeps beside one. Do not open such a file. */
export function isOpenDatabase(path: string): boolean {
  for (const open of openDatabases.values()) {
    if (path.startsWith(open) && /^(-wal|-shm)?$/.test(path.slice(open.length))) return true;
  }
  return false;
}
