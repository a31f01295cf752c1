// A real jiyi with no model, on a folder and a port of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

/** Runs `serve`, or another command that serves and prints an address. */
export async function startService(command = ["serve", "--port", "0"]) {
  const { path: dataDirectory, remove: removeDataDirectory } = mkdtempDisposableSync(join(tmpdir(), "jiyi-dashboard-"));
  const token = randomUUID();
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("JIYI_"));
  const env = { ...Object.fromEntries(inherited), JIYI_TOKEN: token, JIYI_DATA: dataDirectory, JIYI_MODEL: "none" };
  const child = spawn(process.env.JIYI_BINARY, command, { env, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "exit");
  process.on("exit", () => child.kill());

  const output = { stdout: "", stderr: "" };
  for (const name of Object.keys(output)) child[name].on("data", (chunk) => (output[name] += chunk));
  // The demo logs its address before its memories are in, and prints its link after.
  const printed = () => (command[0] === "serve" ? output.stdout + output.stderr : output.stdout);
  let address;
  while (!(address = /(http:\/\/127\.0\.0\.1:\d+)\S*(?=\s)/.exec(printed()))) {
    assert.equal(child.exitCode ?? child.signalCode, null, output.stderr);
    await pause(20);
  }
  const [firstLink, origin] = address;

  async function call(method, path, body) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const reply = await fetch(`${origin}/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await reply.json();
    assert.ok(reply.ok, `${method} ${path}: ${JSON.stringify(answer)}`);
    return answer;
  }

  async function stop() {
    child.kill();
    await exited;
    removeDataDirectory();
  }

  return { origin, firstLink, dataDirectory, call, stop, link: async () => (await call("POST", "/sign-in-links")).url };
}
