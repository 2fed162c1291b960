import { isThoughtloopError, messageOf, ThoughtloopError } from "../../core/errors.ts";

type Failure = [code: string, fix: string];

const DENIED: Failure = ["journal-denied", "Check the user and the password in the URL, or PGPASSWORD"];
const UNREACHABLE: Failure = ["journal-unavailable", "Check the URL, and that the server is running"];
const LOCKED: Failure = ["journal-locked", "Look for a long transaction in pg_stat_activity"];
const DAMAGED: Failure = ["journal-damaged", "Restore the database from a backup"];

/** By SQLSTATE, or by its class. */
const FAILURES: Record<string, Failure> = {
  "08": UNREACHABLE,
  "25006": ["journal-read-only", "Connect to the primary, as a role that may write"],
  "25P03": UNREACHABLE,
  "28": DENIED,
  "3D": ["journal-invalid", "Create it with createdb, or correct the URL"],
  "40": LOCKED,
  "42501": ["journal-denied", "Grant the role CREATE on the database, and the use of the thoughtloop schemas"],
  "42703": ["journal-denied", "Its tables are of an earlier version. Open it once as their owner, to upgrade them"],
  "42P01": DAMAGED,
  "53100": ["journal-full", "Free some space on the server"],
  "53300": ["journal-unavailable", "Raise max_connections, or start fewer processes"],
  "55P03": LOCKED,
  "57": UNREACHABLE,
  XX001: DAMAGED,
  XX002: DAMAGED,
};

/** By the server's message, where its SQLSTATE would mislead. A pooler reports XX000 for all its own faults. */
const WORDINGS: [RegExp, Failure][] = [
  [
    /no encryption|SSL off|(SSL|TLS)( connection)? (is )?required|insecure/i,
    ["journal-denied", "Turn on TLS: add ?sslmode=verify-full to the URL"],
  ],
  [/pg_hba\.conf/, ["journal-denied", "Allow this machine and user in the server's pg_hba.conf"]],
  [
    /(tenant|user)\b.* not found|no such user/i,
    ["journal-denied", "Check the host and the user in the URL, as the pooler wants them"],
  ],
  [/max ?client|no more connections/i, ["journal-unavailable", "Raise the pooler's limit, or start fewer processes"]],
];

/** Where a URL points, without its credentials. A URL that cannot be read is refused without being shown. */
export function displayUrl(url: string): string {
  // An empty host means the local socket, which PostgreSQL's URLs allow and others do not.
  const parsed = URL.parse(String(url).replace("@/", "@localhost/"));
  if (parsed && /^postgres(ql)?:\/\//i.test(url) && !/@/.test(parsed.pathname + parsed.hash)) {
    const ambiguous = parsed.username === "" && parsed.search.includes("@") && parsed.pathname === "";
    if (!ambiguous) return `postgres://${parsed.host}${parsed.pathname}`;
  }
  const message =
    "The journal's URL cannot be read. Write postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
    "with any @ / ? # or % in the password percent-encoded.";
  throw new ThoughtloopError("journal-invalid", message);
}

export function explain(where: string, error: unknown): ThoughtloopError {
  if (isThoughtloopError(error)) return error;
  const { code, severity, errors } = Object(error);
  const said = messageOf(errors?.[0] ?? error);
  if (said.startsWith("Dynamic require of")) {
    const fix = 'Leave it out with --external:pg, or define `require` in a banner: see "Bundling" in docs/library.md.';
    return new ThoughtloopError("missing-package", `pg is CommonJS, and cannot load in this bundle. ${fix}`);
  }
  const lacksPassword = said.includes("client password must be");
  const reason = lacksPassword ? "it asks for a password, and none was given" : said;
  const worded = /^(08|28|XX000)/.test(code) ? WORDINGS.find(([words]) => words.test(said))?.[1] : undefined;
  const fromServer = worded ??
    FAILURES[code] ??
    FAILURES[String(code).slice(0, 2)] ?? ["journal-error", "See the server's log"];
  const [ourCode, fix] = severity ? fromServer : lacksPassword ? DENIED : UNREACHABLE;
  return new ThoughtloopError(ourCode, `The journal ${where} cannot be used: ${reason}. ${fix}.`);
}
