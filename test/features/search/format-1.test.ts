// What the last release stored can be searched and exported, once the rebuilds have run.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { VirtualClock } from "billhook/testing";
import { afterAll, expect, test } from "vitest";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { fixedSecrets } from "../../../lib/local/dev-secrets.ts";
import { startSystem } from "../../../lib/local/system.ts";
import { recording } from "../../upgrade/expectations.ts";
import { readFixture } from "../../upgrade/fixture.ts";
import { receivers, startLocal, stripeApi } from "../../upgrade/surroundings.ts";

const directory = mkdtempSync(join(tmpdir(), "billhook-search-"));
writeFileSync(join(directory, "store.lmdb"), readFixture("store.lmdb"));
const clock = new VirtualClock(recording.recordedAt);
const stripe = await stripeApi(recording.stripeAnswers, clock.now);
const options = {
  directory,
  config: recording.config,
  clock,
  stripeApiUrl: stripe.url,
  transports: receivers().transports,
};
const { advance, ok, system } = await startLocal({ startSystem, parseConfig, fixedSecrets }, options);
await advance(recording.askedAt - clock.now());

afterAll(async () => {
  await Promise.all([system.close(), stripe.close()]);
  rmSync(directory, { recursive: true });
});

async function exported(kind: string) {
  const rows = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await ok("GET", `/v1/export/${kind}${cursor && `?cursor=${cursor}`}`);
    rows.push(...page.rows);
    cursor = page.nextCursor;
  }
  return rows;
}

test.each(["subscriptions", "purchases", "invoices"])("all %s are exported, and found by their ids", async (kind) => {
  const recorded = Object.values(recording.answers).flatMap((answer) => answer?.[kind] ?? []);
  const rows = await exported(kind);
  expect(recorded.length).toBeGreaterThan(0);
  expect(rows.length).toBeGreaterThanOrEqual(new Set(recorded.map(({ id }) => id)).size);
  for (const { id, customerId } of rows)
    expect((await ok("GET", `/v1/search?id=${id}`)).match, id).toMatchObject({ customerId });
});

test("so are the disputes of purchases and of invoices", async () => {
  const disputes = await exported("disputes");
  expect(disputes.map(({ status }) => status).sort()).toEqual(["early_warning", "lost", "won"]);
  for (const { stripeDisputeId, customerId } of disputes) {
    expect((await ok("GET", `/v1/search?id=${stripeDisputeId}`)).match).toMatchObject({ kind: "dispute", customerId });
  }
});

test("each customer is found by email, name, and plan and status", async () => {
  const customers = (await exported("customers")).filter(
    ({ erased, email, name, status }) => !erased && email && name && status,
  );
  expect(customers.length).toBeGreaterThan(5);
  for (const { id, email, name, planKey, status } of customers) {
    for (const filter of [{ q: email }, { q: name }, { plan: planKey, status }]) {
      const page = await ok("GET", `/v1/customers?limit=100&${new URLSearchParams(filter)}`);
      expect(
        page.customers.map((each) => each.id),
        JSON.stringify(filter),
      ).toContain(id);
    }
  }
});
