// A throwaway PostgreSQL on loopback, for tests, benchmarks and contributors.
//
//   npm run postgres        prints its URL, and serves until Ctrl-C
import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const DEBIAN = "/usr/lib/postgresql";

/** The folder with the server's programs, if they are installed. Debian keeps them off the PATH. */
export function postgresPrograms() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((name) => join(DEBIAN, name, "bin"))];
  return folders.find((folder) => existsSync(join(folder, "initdb")));
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function startPostgres() {
  const programs = postgresPrograms();
  if (!programs)
    throw new Error("PostgreSQL is not installed. Run: apt install postgresql, or brew install postgresql");
  const folder = mkdtempSync(join(tmpdir(), "thoughtloop-postgres-"));
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  const [password, port, user] = [randomBytes(12).toString("hex"), await freePort(), unprivileged()];
  writeFileSync(passwordFile, password);
  if (user.uid) for (const path of [folder, passwordFile]) chownSync(path, user.uid, user.gid);

  const options = { ...user, cwd: folder };
  const run = (program, ...args) => promisify(execFile)(join(programs, program), ["-D", data, ...args], options);
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200`;
  const start = () => run("pg_ctl", "start", "-w", "-l", join(folder, "log"), "-o", settings);
  // The server detaches, so a signal that skipped the exit handlers would leave it running.
  const exit = () => process.exit(1);
  const stop = () => {
    process.off("exit", stop);
    if (existsSync(join(data, "postmaster.pid"))) {
      execFileSync(join(programs, "pg_ctl"), ["-D", data, "stop", "-m", "immediate"], { ...options, stdio: "ignore" });
    }
    rmSync(folder, { recursive: true, force: true });
    for (const signal of SIGNALS) process.off(signal, exit);
  };
  process.on("exit", stop);
  for (const signal of SIGNALS) process.on(signal, exit);
  const login = ["-U", "postgres", "-A", "scram-sha-256", `--pwfile=${passwordFile}`];
  await run("initdb", ...login, "-E", "UTF8", "--locale=C", "--no-sync");
  await start();
  return {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    /** A crash: the server gets no chance to flush, and recovers from its log. */
    restart: () => run("pg_ctl", "stop", "-m", "immediate").then(start),
    stop,
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { url } = await startPostgres().catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
  console.error("PostgreSQL is running. Ctrl-C stops it and deletes its data. For the tests:");
  console.log(`export THOUGHTLOOP_TEST_POSTGRES=${url}`);
  setInterval(() => {}, 2 ** 30);
}
