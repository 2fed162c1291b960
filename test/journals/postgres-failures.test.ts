import { expect, test } from "vitest";
import { explain } from "../../src/journals/postgres/failures.ts";

test.each([
  ["XX000", "Tenant or user not found", "journal-denied", "as the pooler wants"],
  ["XX000", "Max client connections reached", "journal-unavailable", "the pooler's limit"],
  ["XX000", "cache lookup failed", "journal-error", "the server's log"],
  ["XX001", "invalid page in block 7", "journal-damaged", "backup"],
  ["28000", 'no pg_hba.conf entry for host "h", SSL off', "journal-denied", "sslmode"],
  ["08P01", "SSL required", "journal-denied", "sslmode"],
  ["28000", 'no pg_hba.conf entry for host "h", SSL encryption', "journal-denied", "Allow this machine"],
  ["28P01", "password authentication failed", "journal-denied", "PGPASSWORD"],
])("%s, %s, gets advice that fits", (state, message, code, advice) => {
  const error = explain("postgres://h/db", { code: state, severity: "FATAL", message });
  expect(error).toMatchObject({ code, message: expect.stringContaining(advice) });
});
