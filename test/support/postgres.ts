import { randomUUID } from "node:crypto";
import pg from "pg";
import { afterAll, onTestFinished } from "vitest";
import { postgresPrograms, startPostgres } from "../../scripts/postgres.mjs";

const given = process.env.THOUGHTLOOP_TEST_POSTGRES;

export const hasPostgres = Boolean(given || postgresPrograms());

export async function sql(url: string, text: string) {
  const client = new pg.Client(url);
  await client.connect();
  return client
    .query(text)
    .then((result) => result.rows)
    .finally(() => client.end());
}

/** Call it at the top of a file. What it gives makes an empty database for the current test, and gives its URL. */
export function databases() {
  let own: ReturnType<typeof startPostgres> | undefined;
  afterAll(async () => (await own)?.stop());
  return async () => {
    if (!given) own ??= startPostgres();
    const server = given || ((await own)?.url as string);
    const name = `test_${randomUUID().replaceAll("-", "")}`;
    await sql(server, `CREATE DATABASE ${name}`);
    onTestFinished(async () => void (await sql(server, `DROP DATABASE ${name} WITH (FORCE)`)));
    return Object.assign(new URL(server), { pathname: name }).href;
  };
}
