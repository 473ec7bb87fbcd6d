// Offers one customer's meter keyed spends at random times, through the real API on a table with contention.
import assert from "node:assert/strict";
import { handleCheckOrSpend } from "../../lib/api/checks-and-spends.ts";
import { KEY_HEADER } from "../../lib/api/http/route.ts";
import { type HeldSubscription, NO_HOLDINGS } from "../../lib/billing/access/holdings.ts";
import { DAY_MS, SECOND_MS } from "../../lib/billing/common/time.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { balanceOf } from "../../lib/billing/usage/meter.ts";
import type { UsageBalance } from "../../lib/billing/wire/usage.ts";
import type { Clock, Context, Queue, Settings } from "../../lib/engine/ports.ts";
import { recordKey } from "../../lib/engine/store/tables.ts";
import { meterOf, readAccount } from "../../lib/features/usage/meters.ts";
import { fixedSecrets } from "../../lib/local/dev-secrets.ts";
import { seeded } from "../../lib/testing/random.ts";
import { Loop } from "../../test/simulation/world/loop.ts";
import { MemoryStore } from "../../test/simulation/world/memory-store.ts";
import { ContendedTable } from "./contended-table.ts";

export interface LoadResult {
  offered: number;
  accepted: number;
  /** Answered 503 with `Retry-After`. */
  refused: number;
  failed: number;
  /** Of every answer, in milliseconds, from the fastest. */
  latencies: number[];
  /** Those that the meter's item took. */
  writeUnits: number;
}

const START = Date.UTC(2027, 0, 15);
const CUSTOMER_ID = "org_2x7Qm9KpL4vTz8RbN1cYwHs3";
const ALLOWANCE = 1_000_000;
const AMOUNT = 100;

/** A plan with an alert that the spends cross on the way, and with overage on offer. */
const catalogue = parseConfig({
  entitlements: { tokens: { type: "meter", reset: "monthly", alerts: [10, 80] } },
  products: [
    {
      key: "pro",
      pricing: { mode: "recurring", amount: 2900, currency: "usd", frequency: "month" },
      stripe: { prices: ["price_pro"] },
      entitlements: {
        tokens: { included: ALLOWANCE, overage: { allowed: true, unit: 1000, amount: 10, currency: "usd" } },
      },
    },
  ],
});

const settings: Settings = { mode: "test", catalogue, destinations: [], allowLoopback: false, timeScale: 1 };

const SERVER_KEY = "sk_guap_test_model";

const subscription: HeldSubscription = {
  id: "sub_1QxYz7Lk2mNpR8sTuVw3aBcD",
  created: START / SECOND_MS - 86_400,
  anchor: START / SECOND_MS - 86_400,
  periodStart: START / SECOND_MS - 86_400,
  items: [{ productKey: "pro", quantity: 1, interval: "month" }],
};

export async function offerLoad(perSecond: number, seconds: number, seed = 1): Promise<LoadResult> {
  const [loop, random, items] = [new Loop(START), seeded(seed), new MemoryStore()];
  const customer = { holdings: { ...NO_HOLDINGS, subscriptions: [subscription] } };
  await items.write([{ op: "put", item: { ...recordKey("customer", CUSTOMER_ID), version: 1, data: customer } }]);
  const clock: Clock = { now: () => loop.now, sleep: loop.sleep };
  const store = new ContendedTable(items, clock, random);
  const secrets = fixedSecrets({ webhookSecrets: [], serverKey: SERVER_KEY });
  // A spend uses no queue.
  const context: Context = { settings, store, clock, secrets, queue: {} as Queue, report: () => {} };

  const result: LoadResult = { offered: 0, accepted: 0, refused: 0, failed: 0, latencies: [], writeUnits: 0 };
  const totalsAnswered = new Set<number>();
  async function spend(idempotencyKey: string): Promise<void> {
    const body = Buffer.from(JSON.stringify({ customerId: CUSTOMER_ID, amount: AMOUNT, idempotencyKey }));
    const request = { method: "POST", path: "/v1/usage/tokens/consume", query: "", body };
    const startedAt = loop.now;
    const answer = await handleCheckOrSpend(context, { ...request, headers: { [KEY_HEADER]: SERVER_KEY } });
    result.latencies.push(loop.now - startedAt);
    if (answer.status === 200) {
      result.accepted++;
      totalsAnswered.add((JSON.parse(answer.body) as UsageBalance).consumed);
    } else if (answer.headers["retry-after"]) result.refused++;
    else result.failed++;
  }

  const gapMs = (): number => (-Math.log(1 - random()) * SECOND_MS) / perSecond;
  for (let at = gapMs(); at < seconds * SECOND_MS; at += gapMs()) {
    const idempotencyKey = `job ${result.offered++}`;
    loop.after(at, () => void spend(idempotencyKey));
  }
  await loop.run(DAY_MS);

  const account = await readAccount({ ...context, store: items }, CUSTOMER_ID, ["tokens"]);
  assert.equal(balanceOf(meterOf(account, "tokens").meter).consumed, result.accepted * AMOUNT);
  assert.equal(totalsAnswered.size, result.accepted, "Each answer is the balance just after its own spend");
  return { ...result, writeUnits: store.mostUnits, latencies: result.latencies.sort((a, b) => a - b) };
}

export const percentileOf = ({ latencies }: LoadResult, percent: number): number =>
  latencies[Math.ceil((latencies.length * percent) / 100) - 1] as number;
