// The built `billhook dev`, in a folder of its own, on its starter config.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { clientOf, SECRETS } from "../upgrade/surroundings.ts";

export async function runDev(flags: string[], cwd = mkdtempSync(join(tmpdir(), "billhook-dev-"))) {
  const env = { STRIPE_WEBHOOK_SECRET: SECRETS.webhookSecrets[0], BILLHOOK_SERVER_KEY: SECRETS.serverKey };
  const child = spawn(process.execPath, [resolve("dist/cli.js"), "dev", "--port", "0", ...flags], { cwd, env });
  const ended = once(child, "close");
  async function stop() {
    child.kill();
    await ended;
  }
  onTestFinished(async () => {
    await stop();
    rmSync(cwd, { recursive: true, force: true });
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [, url] = await vi.waitFor(() => /API +(\S+)/.exec(output) ?? expect.unreachable(output), 60_000);

  async function overHttp({ method, path, query, headers, body }) {
    const response = await fetch(`${url}${path}?${query}`, { method, headers, body: body.length ? body : null });
    return { status: response.status, body: await response.text() };
  }
  return { cwd, pid: child.pid, stop, output: () => output, ...clientOf(overHttp, Date.now) };
}
