// The built `billhook dev`, in a folder with a config that has destinations and mail.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { StripeAccount, stripeSignature } from "billhook/testing";
import { expect, onTestFinished, vi } from "vitest";
import { withMail } from "../support/reacting.ts";

const SECRET = "whsec_dev";

export function startDev(handlerSource: string, email = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "billhook-reacting-"));
  const destinations = {
    grants: { kind: "function", events: ["purchase.completed"], handler: "grants.ts" },
    python: { kind: "function", events: ["purchase.completed"] },
    analytics: { kind: "bus", events: ["purchase.completed"] },
  };
  mkdirSync(join(cwd, "app"));
  writeFileSync(join(cwd, "app/config.json"), JSON.stringify({ ...withMail(email), destinations }));
  writeFileSync(join(cwd, "app/grants.ts"), handlerSource);
  const words = [resolve("dist/cli.js"), "dev", "--port", "0", "--config", "app/config.json", "--time-scale", "600"];
  const child = spawn(process.execPath, words, { cwd, env: { STRIPE_WEBHOOK_SECRET: SECRET } });
  const ended = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await ended;
    rmSync(cwd, { recursive: true });
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const printed = (pattern: RegExp) =>
    vi.waitFor(() => pattern.exec(output) ?? expect.unreachable(`No ${pattern} in ${output}`), 60_000);
  const s = new StripeAccount();
  async function send() {
    const [, url] = await printed(/API +(\S+)/);
    for (const body of s.take().map((event) => JSON.stringify(event))) {
      const headers = { "stripe-signature": stripeSignature(body, SECRET) };
      expect((await fetch(`${url}/webhooks/stripe`, { method: "POST", headers, body })).status).toBe(200);
    }
  }
  return { s, send, printed, ended, output: () => output };
}
