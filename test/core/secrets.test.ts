import { afterEach, expect, it, vi } from "vitest";
import { createAgent, tool } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";

afterEach(() => void vi.unstubAllEnvs());

/** What the model is shown of a tool's output. */
async function shown(output, env, { key = "", ...options } = {}) {
  for (const [name, value] of Object.entries<string>(env)) vi.stubEnv(name, value);
  const model = Object.assign(scriptedModel([{ calls: [{ name: "look", input: {} }] }, "Done."]), { secrets: [key] });
  const look = tool({ description: "Looks.", input: {}, risk: "read", run: () => output });
  const { steps } = await createAgent({ model, tools: { look }, ...options }).run("Look.");
  return steps[0].actions[0].observation.text;
}

it.each([
  ["PARTITION_KEY", "warehouse"],
  ["SORT_KEY", "created_at"],
  ["CACHE_KEY", "orderDate:v2"],
  ["INDEX_KEY", "số_đơn_hàng"],
  ["SSH_PRIVATE_KEY", "~/.ssh/id_ed25519"],
  ["OPENAI_API_KEY", "placeholder"],
  ["DB_PASSWORD", "postgres"],
  ["TOKEN_URL", "https://login.example/4f86d081884c7d65/token"],
  ["TOKEN_TTL_MS", "86400000"],
  ["SECRET_PROJECT_ID", "9f86d081884c7d659a2feaa0c55ad015"],
  ["BUILD", "9f86d081884c7d659a2feaa0c55ad015"],
])("%s=%s leaves text alone", async (name, value) => {
  expect(await shown(`It is ${value}.`, { [name]: value })).toBe(`It is ${value}.`);
});

it.each([
  ["MAPS_KEY", "9f86d081884c7d659a2feaa0c55ad015"],
  ["MAPS_KEY", "qHzTrbWkLmnPaxeV"],
  ["LICENSE_KEY", "1234-5678-ABCD-3456"],
  ["SECRET_KEY_BASE", "9f86d081884c7d659a2feaa0c55ad015"],
  ["MAPS_API_KEY_2", "9f86d081884c7d659a2feaa0c55ad015"],
  ["DEVOPS_PAT", "9f86d081884c7d659a2feaa0c55ad015"],
  ["DB_PASSWORD", "/x9!kQ2#mm"],
  ["SMTP_PASS", "tall-green-window"],
  ["MAIL_PASSWORD", "wkdhtrplazmevuqo"],
  ["AWS_SECRET_ACCESS_KEY", "/x7Kq2mZ9vB4nR8tW1yC5dF3gH6jL0pS"],
  ["DEPLOY", `ghp_${"a1B2".repeat(9)}`],
])("%s=%s is hidden", async (name, value) => {
  expect(await shown(`It is ${value}.`, { [name]: value })).toBe("It is [redacted].");
});

it("a password that is a word is hidden only where it stands as a password", async () => {
  const env = { DATABASE_URL: "postgres://postgres:postgres@db/shop", DB_PASSWORD: "sunshine" };
  expect(await shown(`${env.DATABASE_URL} DB_PASSWORD=sunshine {"DB_PASSWORD": "sunshine"} sunshine`, env)).toBe(
    'postgres://postgres:[redacted]@db/shop DB_PASSWORD=[redacted] {"DB_PASSWORD": "[redacted]"} sunshine',
  );
});

it("a connection string loses only its password", async () => {
  const env = { DATABASE: "Server=db;Password=Xy7abc123zz;Database=shop" };
  expect(await shown(env.DATABASE, env)).toBe("Server=db;Password=[redacted];Database=shop");
});

it("the user's lists outrank the rules, and a model's stand-in key is no secret", async () => {
  const env = { A_TOKEN: "abc123def456", B_TOKEN: "ghi789jkl012", THOUGHTLOOP_NOT_SECRET: "OTHER, A_TOKEN" };
  expect(
    await shown("abc123def456 ghi789jkl012 sunshine anything", env, { secrets: ["sunshine"], key: "anything" }),
  ).toBe("abc123def456 [redacted] [redacted] anything");
});
