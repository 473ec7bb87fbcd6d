// What a million spends, records and holds cost through the gateway, with all that follows from them.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { chunks } from "../../lib/billing/common/collections.ts";
import { createGuapocadoClient } from "../../lib/sdk/client/client.ts";
import { StripeAccount } from "../../lib/testing/stripe-account.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { deploy } from "../aws/deployment.ts";
import { Metering } from "../aws/metering.ts";
import { PRICES } from "../aws/prices.ts";
import { added, costOf, MILLION, metersIn, scaled, type Usage } from "../aws/quantities.ts";
import { withCleanup } from "../cleanup.ts";
import { addReceiver, bodiesOf, post, SERVER_KEY, signed } from "../client.ts";
import { dollars, figure, type Section, table } from "../figures.ts";
import { record } from "../targets.ts";
import { usualSpend } from "./baseline.ts";
import { fillJournals, SPENDS_PER_TRIM } from "./steady.ts";

const METER = "api-calls";
const BURST = 200;
const BURST_AT_ONCE = 4;
const FULL_BATCH = 500;
const CUSTOMERS_IN_A_BATCH = 10;
/** Enough for the sweeper to verify them by the page, as it does under load. */
const CUSTOMERS = 5 * SPENDS_PER_TRIM;

async function subscribe(cloud: Cloud, customerIds: readonly string[]): Promise<void> {
  const stripe = new StripeAccount();
  for (const customerId of customerIds) stripe.subscribe(stripe.customer(), "price_pro", { metadata: { customerId } });
  await post(cloud.url, signed(bodiesOf(stripe.take())), 2);
  await cloud.idle();
}

function billsTable(bills: Record<string, Usage>): string[] {
  const usages = Object.values(bills);
  const row = (name: string, cellOf: (usage: Usage) => string): string[] => [name, ...usages.map(cellOf)];
  return table(
    ["A million", ...Object.keys(bills)],
    [
      ...metersIn(...usages).map((meter) => row(meter, (usage) => dollars((usage[meter] ?? 0) * PRICES[meter]))),
      row("**Cost**", (usage) => `**${dollars(costOf(usage))}**`),
    ],
  );
}

export const spendBills: Section = () =>
  withCleanup(async (defer) => {
    const recorder = new Recorder({ keep: true });
    const metering = new Metering(recorder);
    const cloud = await deploy(defer, recorder);
    const { usage } = createGuapocadoClient({ apiUrl: cloud.url, apiKey: SERVER_KEY });
    const customerIds = Array.from({ length: CUSTOMERS }, () => `org_${randomUUID()}`);
    const spend = (customerId: string): Promise<unknown> =>
      usage.consume(METER, 1, { customerId, idempotencyKey: randomUUID() });

    async function perMillion(count: number, work: () => Promise<unknown>): Promise<Usage> {
      const used = await metering.during(async () => {
        await work();
        await cloud.idle();
      });
      return scaled(used, MILLION / count);
    }
    const forEachCustomer = (call: (customerId: string) => Promise<unknown>): Promise<Usage> =>
      perMillion(customerIds.length, async () => {
        for (const customerId of customerIds) await call(customerId).then(cloud.idle);
      });

    await subscribe(cloud, customerIds);
    await fillJournals(spend, customerIds);
    await cloud.sweep();
    // With no receiver, the time since a customer's last spend changes nothing.
    const lone = await forEachCustomer(spend);
    const bursts = await perMillion(BURST, async () => {
      const burst: string[] = Array(BURST).fill(customerIds[0]);
      for (const together of chunks(burst, BURST_AT_ONCE)) await Promise.all(together.map(spend));
    });
    const records = Array.from({ length: FULL_BATCH }, (_, n) => ({
      customerId: customerIds[n % CUSTOMERS_IN_A_BATCH] as string,
      key: METER,
      amount: 1,
    }));
    const batches = await perMillion(FULL_BATCH, () => usage.recordBatch(records, { idempotencyKey: randomUUID() }));
    const holds = await forEachCustomer((customerId) =>
      usage.withHold(METER, { customerId, estimate: 10 }, () => ({ result: null, amount: 7 })),
    );

    const receiver = await addReceiver(defer, cloud.url);
    const sweeping = await metering.during(cloud.sweep).then(() => metering.during(cloud.sweep));
    const announced = await forEachCustomer(spend);
    assert.equal(receiver.received, customerIds.length, "Each lone spend sends one usage.updated");
    // The sweeper verifies each task and delivery. What it does anyway belongs to the idle month.
    const verifying = added(await metering.during(cloud.sweep), scaled(sweeping, -1));
    const withReceiver = added(announced, scaled(verifying, MILLION / customerIds.length));

    record("loneSpends", costOf(lone));
    record("announcedSpends", costOf(withReceiver));
    record("burstSpends", costOf(bursts));
    record("batchedRecords", costOf(batches));
    record("settledHolds", costOf(holds));
    return [
      ...billsTable({
        "Lone spends": lone,
        "Lone spends, with a receiver": withReceiver,
        "Spends in bursts": bursts,
        "Records in batches": batches,
        "Holds, with their settling": holds,
        "Spends built with Powertools": scaled(await usualSpend(defer, cloud), MILLION),
      }),
      "",
      `Every call has an idempotency key and goes through the gateway. A burst is ${BURST} spends, ${BURST_AT_ONCE} at a time. A batch is`,
      `${figure(FULL_BATCH)} records for ${CUSTOMERS_IN_A_BATCH} customers. Only the second column has a receiver, which takes every event. The last is one`,
      "conditional update inside Powertools' `makeIdempotent`, in a function of the same size. It checks no API key, plan or period.",
    ];
  });
