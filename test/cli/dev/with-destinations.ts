// The built `billhook dev`, in a folder with a config that has destinations and mail.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StripeAccount, stripeSignature } from "billhook/testing";
import { expect } from "vitest";
import { temporaryFolder } from "../../support/folder.ts";
import { spawnDev } from "../../support/program.ts";
import { withMail } from "../../support/reacting.ts";

const SECRET = "whsec_dev";

export function startDev(handlerSource: string, email = {}) {
  const cwd = temporaryFolder();
  const destinations = {
    grants: { kind: "function", events: ["purchase.completed"], handler: "grants.ts" },
    python: { kind: "function", events: ["purchase.completed"] },
    analytics: { kind: "bus", events: ["purchase.completed"] },
  };
  mkdirSync(join(cwd, "app"));
  writeFileSync(join(cwd, "app/config.json"), JSON.stringify({ ...withMail(email), destinations }));
  writeFileSync(join(cwd, "app/grants.ts"), handlerSource);
  const dev = spawnDev(cwd, ["--config", "app/config.json", "--time-scale", "600"], { STRIPE_WEBHOOK_SECRET: SECRET });
  const s = new StripeAccount();
  async function send() {
    const [, url] = await dev.printed(/API +(\S+)/);
    for (const body of s.take().map((event) => JSON.stringify(event))) {
      const headers = { "stripe-signature": stripeSignature(body, SECRET) };
      expect((await fetch(`${url}/webhooks/stripe`, { method: "POST", headers, body })).status).toBe(200);
    }
  }
  return { ...dev, s, send };
}
