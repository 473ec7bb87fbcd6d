// The manual's Python receiver, run as it is printed.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { owned, setUp } from "../../support/billhook.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { blocksOf } from "../../support/markdown.ts";
import { reservePort } from "../../support/ports.ts";
import { spawnProgram } from "../../support/program.ts";
import { ROOT } from "../../support/type-check.ts";

const ROWS = `import json, sqlite3
print(json.dumps(sqlite3.connect("billing.db").execute("SELECT customer_id, plan, grants FROM subscriptions").fetchall()))`;

async function startReceiver(port: number, secret: string) {
  const cwd = temporaryFolder();
  const page = readFileSync(join(ROOT, "docs/receiving.md"), "utf8");
  writeFileSync(join(cwd, "receiver.py"), blocksOf(page).find(({ language }) => language === "python").code);
  const env = { ...process.env, PORT: String(port), BILLHOOK_SIGNING_SECRET: secret };
  await spawnProgram("python3", ["receiver.py"], { cwd, env }).printed(/^Listening/m);
  return () => JSON.parse(execFileSync("python3", ["-c", ROWS], { cwd, encoding: "utf8" }));
}

test("it takes billhook's events, keeps the latest, and refuses what billhook did not just sign", async () => {
  // Python compares a signature's time with the real one.
  const { billhook, app, s, cus } = await setUp({ now: Date.now() });
  const port = await reservePort();
  const url = `http://127.0.0.1:${port}/events`;
  const { signingSecret } = (await billhook.api("POST", "/v1/webhook-endpoints/register", { url })).body;
  const rows = await startReceiver(port, signingSecret);

  const subscription = s.subscribe(cus, "price_pro", owned("açme"));
  await billhook.send();
  expect(rows()).toEqual([["açme", "pro", 1]]);
  s.cancel(subscription);
  await billhook.send();
  expect(rows()).toEqual([["açme", "pro", 0]]);

  const late = { ...app.events().find(({ type }) => type === "subscription.updated"), id: "evt_late" };
  async function post(secret: string, seconds: number) {
    const body = JSON.stringify(late);
    const signature = new Webhook(secret).sign(late.id, new Date(seconds * 1000), body);
    const headers = { "webhook-id": late.id, "webhook-timestamp": String(seconds), "webhook-signature": signature };
    return (await fetch(url, { method: "POST", headers, body })).status;
  }
  const now = Math.floor(Date.now() / 1000);
  expect(await post(signingSecret, now)).toBe(204);
  expect(await post(signingSecret, now - 600)).toBe(401);
  expect(await post(app.signingSecret, now)).toBe(401);
  expect(rows()).toEqual([["açme", "pro", 0]]);
});
