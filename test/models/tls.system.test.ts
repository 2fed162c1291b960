import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { lacks, program, ROOT, tempFolder } from "../support/needs.ts";
import { delta, frames } from "./server.ts";

// Trust is fixed when Node starts, so the client is a process of its own. It also has to exit by itself.
const CLIENT = `
  import { createAgent, createModel } from "thoughtloop";
  const agent = createAgent({ model: createModel("openai-compatible:m", { baseUrl: process.argv[1], retries: 0 }) });
  await agent.run("One");
  const { answer, error } = await agent.run("Two");
  console.log(answer?.length ?? error.message);
`;

test.skipIf(lacks("openssl", program("openssl")))("https checks the certificate and its name", async () => {
  const folder = tempFolder();
  const [key, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const names: unknown[] = [];
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end(frames([delta({ content: "潮".repeat(100_000) }, "stop"), "[DONE]"])),
  );
  server.keepAliveTimeout = 600_000;
  server.on("secureConnection", (socket: TLSSocket) => names.push(socket.servername));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  const outputFor = async (host: string, env: object) => {
    const args = ["--input-type=module", "-e", CLIENT, `https://${host}:${(server.address() as AddressInfo).port}/v1`];
    return (await promisify(execFile)(process.execPath, args, { cwd: ROOT, env: { ...env } })).stdout.trim();
  };
  expect(await outputFor("localhost", { NODE_EXTRA_CA_CERTS: cert })).toBe("100000");
  expect(names).toEqual(["localhost"]);
  expect(await outputFor("localhost", {})).toMatch(/self.signed.*NODE_EXTRA_CA_CERTS/);
  expect(await outputFor("127.0.0.1", { NODE_EXTRA_CA_CERTS: cert })).toMatch(/does not match/);
});
