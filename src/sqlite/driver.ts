import { hasCode, ThoughtloopError } from "../core/errors.ts";
import { ownRequire } from "../package/require.ts";

/** Nothing else is bound: libsql aborts the process on a boolean. It also cuts text at a NUL, so store JSON. */
export type SqlValue = string | number;

export type DriverName = "node:sqlite" | "libsql";

/** What both drivers do alike. Each statement is prepared once. */
export interface Database {
  exec(sql: string): void;
  /** Returns the number of rows changed. */
  run(sql: string, ...values: SqlValue[]): number;
  /** Under libsql a row has a stray `_metadata` key: pick columns, never spread it. */
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined;
  all<Row>(sql: string, ...values: SqlValue[]): Row[];
  /** Takes the write lock first, and undoes everything if `work` throws. */
  transaction<Result>(work: () => Result): Result;
  close(): void;
}

interface NativeStatement {
  run(...values: unknown[]): { changes: number | bigint };
  get(...values: unknown[]): unknown;
  all(...values: unknown[]): unknown[];
  iterate(values: unknown[]): unknown;
}

type NativeDatabase = new (
  path: string,
) => { exec(sql: string): void; prepare(sql: string): NativeStatement; close(): void };

/** Node's own SQLite where it has one, and libsql elsewhere. Set `journal_mode` and `busy_timeout` yourself. */
export function openDatabase(path: string, driver?: DriverName): Database {
  const builtin = driver === "libsql" ? undefined : builtinDriver();
  const native = new (builtin ?? libsqlDriver())(path);
  const statements = new Map<string, NativeStatement>();

  function call<Method extends "run" | "get" | "all">(method: Method, sql: string, values: SqlValue[]) {
    for (const value of values) {
      if (typeof value !== "string" && typeof value !== "number") throw new TypeError(`SQLite cannot take ${value}.`);
    }
    let statement = statements.get(sql);
    if (!statement) {
      statement = native.prepare(sql);
      statements.set(sql, statement);
    }
    try {
      const result = builtin ? statement[method](...values) : statement[method](values);
      return result as ReturnType<NativeStatement[Method]>;
    } catch (error) {
      // libsql leaves a failed statement running, and then nothing commits. Starting an iteration is its only reset.
      if (!builtin) statement.iterate(values);
      throw error;
    }
  }

  // libsql would run a failed one again to reset it, so only Node's driver gets these prepared.
  const control = (sql: string): unknown => (builtin ? call("run", sql, []) : native.exec(sql));

  return {
    exec: (sql) => native.exec(sql),
    run: (sql, ...values) => Number(call("run", sql, values).changes),
    get: <Row>(sql: string, ...values: SqlValue[]) => decoded(call("get", sql, values)) as Row | undefined,
    all: <Row>(sql: string, ...values: SqlValue[]) => call("all", sql, values).map(decoded) as Row[],
    transaction(work) {
      control("BEGIN IMMEDIATE");
      try {
        const result = work();
        control("COMMIT");
        return result;
      } catch (error) {
        try {
          native.exec("ROLLBACK");
        } catch {
          // After a full disk or an I/O error, SQLite has rolled back already.
        }
        throw error;
      }
    },
    close() {
      statements.clear();
      native.close();
    },
  };
}

let searchDriver: DriverName | undefined;

/** For full-text search, which Node's own SQLite lacks before 22.16. */
export function driverWithFts5(): DriverName {
  if (searchDriver) return searchDriver;
  const Builtin = builtinDriver();
  const probe = Builtin && new Builtin(":memory:");
  try {
    probe?.exec("CREATE VIRTUAL TABLE probe USING fts5 (text)");
    searchDriver = probe ? "node:sqlite" : "libsql";
  } catch {
    searchDriver = "libsql";
  }
  probe?.close();
  return searchDriver;
}

/** Selects a column of text that a bad disk may have spoiled: libsql aborts the process on text that is not UTF-8. */
export const text = (column: string): string => `CAST(ifnull(${column}, '') AS BLOB) AS ${column}`;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function decoded(row: unknown): unknown {
  const columns = row as Record<string, unknown>;
  for (const name in columns) {
    const value = columns[name];
    if (value instanceof ArrayBuffer || value instanceof Uint8Array) columns[name] = utf8.decode(value);
  }
  return row;
}

/** SQLite's primary result code, if the error has one. */
export function sqliteCode(error: unknown): number | undefined {
  const { errcode, rawCode } = Object(error);
  const code = errcode ?? rawCode;
  return typeof code === "number" ? code & 0xff : undefined;
}

/** Some versions of Node warn that the module is experimental, which is nothing that our users can act on. */
function builtinDriver(): NativeDatabase | undefined {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return (process.getBuiltinModule("node:sqlite") as { DatabaseSync: NativeDatabase } | undefined)?.DatabaseSync;
  } finally {
    process.emitWarning = emitWarning;
  }
}

function libsqlDriver(): NativeDatabase {
  try {
    return ownRequire()("libsql");
  } catch (cause) {
    if (!hasCode(cause, "MODULE_NOT_FOUND")) throw cause;
    const message = "This Node lacks the SQLite that is needed. Use Node 22.16 or later, or run: npm install libsql";
    throw new ThoughtloopError("missing-package", message, { cause });
  }
}
