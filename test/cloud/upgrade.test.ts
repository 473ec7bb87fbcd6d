// The format 1 table on DynamoDB Local: after an upgrade, during one, and after a rollback.
import { StripeAccount } from "billhook/testing";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { MINUTE, owned } from "../support/billhook.ts";
import { expectUpgraded, recording } from "../upgrade/expectations.ts";
import { sharedTable } from "../upgrade/shared-table.ts";
import { startDynamoDb } from "./harness/engines.ts";
import { findDynamoDbLocal } from "./harness/tools.ts";

const dynamoDb = await startDynamoDb({ dynamoDbLocal: findDynamoDbLocal() });
afterAll(dynamoDb.stop);

describe("a format 1 table", async () => {
  const upgraded = await sharedTable(dynamoDb.url, "new");
  afterAll(upgraded.close);
  await upgraded.advance(recording.askedAt - upgraded.clock.now());
  expectUpgraded(upgraded);
});

const has = (customerId: string) => `/v1/entitlements/sso/has?customerId=${customerId}`;
const balanceOf = (customerId: string) => `/v1/usage/api-calls/balance?customerId=${customerId}`;

async function beforeTheDeploy() {
  const table = await sharedTable(dynamoDb.url, "old");
  onTestFinished(table.close);
  const s = new StripeAccount({ now: Math.floor(table.clock.now() / 1000) });
  return {
    table,
    /** Stripe's events must be taken whatever runs. */
    async subscribe(customerId: string) {
      s.subscribe(s.customer(), "price_pro", owned(customerId));
      for (const event of s.take()) await table.post(event);
      await table.advance(0);
    },
    spend: async (api, customerId: string, idempotencyKey: string) =>
      (await api.call("POST", "/v1/usage/api-calls/consume", { customerId, amount: 10, idempotencyKey })).status,
    async expectNothingLost(subscribers: string[]) {
      await table.advance(15 * MINUTE);
      const told = table.accepted.filter(({ event }) => event.type === "subscription.updated");
      for (const customerId of subscribers) {
        expect(await table.ok("GET", has(customerId))).toBe(true);
        expect(told.map(({ event }) => event.data.subscription.customerId)).toContain(customerId);
      }
      const { events } = await table.ok("GET", "/v1/events?status=failed");
      expect(events).toMatchObject([{ id: recording.unreadableEventId }]);
      expect(await table.ok("GET", has("chargeback"))).toBe(false);
      expect(table.errors.filter(({ error }) => !error.includes("written by a newer billhook"))).toEqual([]);
    },
  };
}

test.each([
  [["ingest", "api", "delivery", "projector", "sweeper"]],
  [["delivery", "api", "projector", "sweeper", "ingest"]],
])("while %j are replaced in turn, every call is answered, and nothing is lost or counted twice", async (order) => {
  const { table, subscribe, spend, expectNothingLost } = await beforeTheDeploy();
  const { balance } = await table.ok("GET", balanceOf("steady"));
  const keys = [];

  for (const name of order) {
    table.replace("new", [name]);
    await subscribe(`during_${name}`);
    await table.ok("POST", "/v1/customers", { id: `named_during_${name}`, name: "Zoë" });
    // What the old API can no longer read, it refuses, and the app sends that again.
    expect([200, 503]).toContain(await spend(table.oldApi, "steady", `old ${name}`));
    for (const key of [`old ${name}`, `new ${name}`]) expect(await spend(table, "steady", key)).toBe(200);
    keys.push(`old ${name}`, `new ${name}`);
    await table.advance(20_000);
    expect(await table.ok("GET", has("steady"))).toBe(true);
    expect(await table.ok("GET", has(`during_${name}`))).toBe(true);
  }

  await expectNothingLost(order.map((name) => `during_${name}`));
  for (const key of keys) await spend(table, "steady", key);
  expect((await table.ok("GET", balanceOf("steady"))).balance).toBe(balance - 10 * keys.length);
});

test("a rollback before the rebuilds refuses only what the new release wrote, and deploying again heals it", async () => {
  const { table, subscribe, spend, expectNothingLost } = await beforeTheDeploy();
  await table.advance(7 * MINUTE);
  table.replace("new");
  await subscribe("touched");
  await spend(table, "free_user", "once");
  await table.advance(2 * MINUTE);

  table.replace("old");
  await subscribe("after_rollback");
  await table.advance(7 * MINUTE);
  expect(await table.ok("GET", has("steady"))).toBe(true);
  expect(await table.ok("GET", has("after_rollback"))).toBe(true);
  expect((await table.call("GET", has("touched"))).status).toBe(503);
  expect(await spend(table, "free_user", "once")).toBe(503);

  table.replace("new");
  await expectNothingLost(["touched", "after_rollback"]);
  await spend(table, "free_user", "once");
  expect((await table.ok("GET", balanceOf("free_user"))).consumed).toBe(50);
});

test("a rollback after they began keeps Stripe's events for the new release, and projects none", async () => {
  const { table, subscribe, expectNothingLost } = await beforeTheDeploy();
  table.replace("new");
  await table.advance(5 * MINUTE);

  table.replace("old");
  await subscribe("after_rollback");
  await table.advance(7 * MINUTE);
  expect(await table.ok("GET", has("after_rollback"))).toBe(false);
  expect((await table.call("GET", has("chargeback"))).status).toBe(503);

  table.replace("new");
  await expectNothingLost(["after_rollback"]);
});
