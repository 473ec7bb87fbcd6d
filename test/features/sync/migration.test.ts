import { expect, it } from "vitest";
import { hasFeature } from "../../../lib/billing/access/access.ts";
import { readRecords } from "../../../lib/engine/store/tables.ts";
import { customers } from "../../../lib/pipeline/records/records.ts";
import { accessOf, PRO } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { concernsOf, setUpStripe } from "./support.ts";

const userIds = (count: number) => Array.from({ length: count }, (_, n) => `user_${n}`);

async function withoutSso(billhook, ids: string[]) {
  const { store, settings } = billhook.system.context;
  const records = await readRecords(store, customers, ids);
  return ids.filter((_, n) => !hasFeature(settings.catalogue, records[n].holdings, "sso", billhook.clock.now()));
}

it("migrates 3,000 subscribers whose app id is under metadata.userId, and none loses access", async () => {
  const { billhook, s, cli, app, longAgo } = await setUpStripe();
  const ids = userIds(3000);
  const subscriptions = longAgo(() =>
    ids.map((userId, n) => {
      const named = { metadata: { userId } };
      const customer = s.customer(n % 3 === 0 ? named : {});
      const status = ["active", "trialing", "past_due", "active"][n % 4];
      const subscription = s.subscribe(customer, "price_pro", { status, ...(n % 3 === 1 && named) });
      if (n % 3 === 2) s.subscriptionCheckout(customer, subscription, named);
      return subscription;
    }),
  );

  expect((await cli("backfill", "--dry-run")).stdout).toMatch(/With no app id: 3000\n.*metadataKeys:\n +userId +3000/);
  await billhook.restart({ config: { ...config, identity: { metadataKeys: ["userId"] } } });

  expect((await cli("backfill")).code).toBe(0);
  expect(await withoutSso(billhook, ids)).toEqual([]);
  expect(await concernsOf(billhook)).toEqual([]);
  expect(app.deliveries).toEqual([]);

  await billhook.send(subscriptions.slice(0, 3).map((subscription) => s.switchPlan(subscription, "price_pro", s.now)));
  for (const id of ids.slice(0, 3)) expect(await accessOf(billhook, id)).toEqual(PRO);
}, 300_000);

it("backfills and reconciles 20,000 subscriptions from a Stripe that pages and answers 429", async () => {
  const { billhook, stripe, s, cli, app, longAgo } = await setUpStripe();
  const ids = userIds(20_000);
  const subscriptions = longAgo(() => {
    const payers = Array.from({ length: 2000 }, () => s.customer());
    return ids.map((customerId, n) => s.subscribe(payers[n % 2000], "price_pro", { metadata: { customerId } }));
  }, 40);
  let refused = 0;
  stripe.before = () => (stripe.requests.length % 7 === 0 && ++refused ? 429 : undefined);

  const backfill = (await cli("backfill", "--json")).json();
  expect(backfill).toMatchObject({ status: "succeeded", read: { subscriptions: 20_000 }, applied: 22_000 });
  expect(await withoutSso(billhook, ids)).toEqual([]);
  expect(app.deliveries).toEqual([]);

  const isCanceled = (_, n) => n % 500 === 0;
  for (const subscription of subscriptions.filter(isCanceled)) stripe.unlisted.add(s.cancel(subscription).id);
  const reconcile = (await cli("reconcile", "--json")).json();
  expect(reconcile).toMatchObject({ status: "succeeded", found: { differs: 40 }, applied: 40 });
  expect(await withoutSso(billhook, ids)).toEqual(ids.filter(isCanceled));

  // Each 429 was one that this test asked for, and none came from going past the rate limit.
  expect(refused).toBeGreaterThan(60);
  expect(stripe.requests.filter(({ status }) => status === 429)).toHaveLength(refused);
}, 600_000);
