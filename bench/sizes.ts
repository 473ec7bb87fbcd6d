// Times metering, granting and selling for a customer with one of each thing, and for one with a great many.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { createCustomerClient, createGuapocadoClient, type GuapocadoClient } from "billhook/sdk";
import { startBillhook, type TestBillhook } from "billhook/testing";
import { DAY_MS } from "../lib/billing/common/time.ts";
import { withCleanup } from "./cleanup.ts";
import { figure, machine, ratio, type Section, Stopwatch, table } from "./figures.ts";
import { CLI } from "./local/dev.ts";
import { config } from "./workload.ts";

interface Size {
  customerId: string;
  grants: number;
  expiringGrants: number;
  holds: number;
  purchases: number;
  batch: number;
}

const SMALL: Size = { customerId: "small", grants: 1, expiringGrants: 1, holds: 1, purchases: 1, batch: 1 };
const LARGE: Size = { customerId: "large", grants: 1000, expiringGrants: 90, holds: 900, purchases: 300, batch: 500 };
const ROUNDS = 7;
const METER = "api-calls";
const URLS = { successUrl: "https://app.example.com/thanks", cancelUrl: "https://app.example.com/pricing" };

interface Subject {
  billhook: TestBillhook;
  billing: GuapocadoClient;
  size: Size;
  watch: Stopwatch;
}

const once = (): { idempotencyKey: string } => ({ idempotencyKey: randomUUID() });

async function buy({ billhook, billing }: Subject, productKey: string): Promise<string> {
  const { url } = await billing.checkout.create({ productKey, ...URLS });
  const session = billhook.stripeApi.completeCheckout(url);
  await billhook.send();
  return session.id;
}

async function fill(subject: Subject): Promise<void> {
  const { billhook, billing, size } = subject;
  await buy(subject, "starter");
  for (let n = 0; n < size.purchases; n++) await buy(subject, "credits");
  for (let n = 0; n < size.grants; n++) {
    const expiry = n < size.expiringGrants && { expiresAt: new Date(billhook.clock.now() + (n + 1) * DAY_MS) };
    await billing.grants.create({ key: METER, amount: 10, ...expiry, ...once() });
  }
  for (let n = 0; n < size.holds; n++) await billing.usage.hold(METER, 1, once());
  await billhook.settle();
}

async function timeMetering({ billhook, billing, size, watch }: Subject): Promise<void> {
  await watch.time("has", () => billing.has("sso"));
  await watch.time("usage.balance", () => billing.usage.balance(METER));
  await watch.time("usage.consume", () => billing.usage.consume(METER, 1, once()));
  await watch.time("usage.record", () => billing.usage.record(METER, 1, once()));
  const { holdId } = await watch.time("usage.hold", () => billing.usage.hold(METER, 2, once()));
  await watch.time("usage.settle", () => billing.usage.settle(METER, holdId, 1));
  await watch.time("usage.periods", () => billing.usage.periods(METER, { all: true }));
  const records = Array.from({ length: size.batch }, (_, n) => ({ customerId: `user_${n}`, key: METER, amount: 1 }));
  await watch.time("usage.recordBatch", () => billing.usage.recordBatch(records, once()));
  await billhook.settle();
  const { id } = await watch.time("grants.create", () => billing.grants.create({ key: METER, amount: 5, ...once() }));
  await watch.time("grants.revoke", () => billing.grants.revoke(id));
  await watch.time("grants.list", () => billing.grants.list({ limit: 25 }));
  await watch.time("audit.list", () => billing.audit.list({ customerId: size.customerId }));
  const browser = createCustomerClient({ apiUrl: billhook.url, getToken: () => billing.tokens.create() });
  await watch.time("tokens.create, and has", () => browser.has("sso"));
}

async function timeSelling(subject: Subject): Promise<void> {
  const { billhook, billing, watch } = subject;
  await watch.time("checkout.create", () => billing.checkout.create({ productKey: "credits", ...URLS }));
  await watch.time("portal.create", () => billing.portal.create({ returnUrl: URLS.cancelUrl }));
  await watch.time("subscription.preview", () => billing.subscription.preview("pro"));
  await watch.time("subscription.change", () => billing.subscription.change("pro"));
  await billing.subscription.change("starter", { when: "now" });
  await watch.time("subscription.cancel", () => billing.subscription.cancel());
  await watch.time("subscription.resume", () => billing.subscription.resume());
  await watch.time("contracts.set", () => billing.contracts.set({ entitlements: { sso: true } }));
  await watch.time("contracts.delete", () => billing.contracts.delete());
  await billhook.advance(1000);
  const sessionId = await buy(subject, "credits");
  await watch.time("ownership.assign", () => billing.ownership.assign(sessionId));
  const [newest] = await billing.purchases.list({ limit: 1 });
  await watch.time("purchases.refund", () => billing.purchases.refund(newest?.id as string, once()));
  await billhook.send();
}

async function timeCommands({ billhook, size: { customerId }, watch }: Subject): Promise<void> {
  const env = { BILLHOOK_URL: billhook.url, BILLHOOK_SERVER_KEY: billhook.serverKey };
  const commands = [
    "grants list CUSTOMER",
    `grants create CUSTOMER ${METER} --amount 5`,
    "customer CUSTOMER",
    "audit --customer CUSTOMER",
    "keys token CUSTOMER",
  ];
  for (const command of commands) {
    const words = [CLI, ...command.replace("CUSTOMER", customerId).split(" ")];
    await watch.time(`billhook ${command}`, () => promisify(execFile)(process.execPath, words, { env }));
  }
}

export const sizes: Section = () =>
  withCleanup(async (defer) => {
    const billhook = await startBillhook({ config, stripeApi: {} });
    defer(() => billhook.close());
    await billhook.receiver();
    const [small, large] = [SMALL, LARGE].map((size): Subject => {
      const connection = { apiUrl: billhook.url, apiKey: billhook.serverKey, customerId: size.customerId };
      return { billhook, billing: createGuapocadoClient(connection), size, watch: new Stopwatch() };
    }) as [Subject, Subject];
    await fill(small);
    await fill(large);
    for (let round = 0; round < ROUNDS; round++) {
      for (const time of [timeMetering, timeSelling, timeCommands]) for (const each of [small, large]) await time(each);
    }
    const smallTimes = small.watch.medians();
    const rows = [...large.watch.medians()].map(([name, ms]) => {
      const smallMs = smallTimes.get(name) as number;
      return [`\`${name}\``, `${figure(smallMs, 1)} ms`, `${figure(ms, 1)} ms`, ratio(ms, smallMs)];
    });
    return [...table(["", "Small", "Large", "Ratio"], rows), "", `${machine()} Medians of ${ROUNDS}.`];
  });
