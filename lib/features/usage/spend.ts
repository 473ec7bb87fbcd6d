// Changes to a meter. The usual spend is one read and one atomic add, so parallel spenders do not contend.
import { isDeepStrictEqual } from "node:util";
import { digest } from "../../billing/common/digest.ts";
import { balanceOf, giveBack, type Meter, spend, spendable } from "../../billing/usage/meter.ts";
import type { UsageBalance } from "../../billing/wire/usage.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { retrying } from "../../engine/retrying.ts";
import { RefusedError } from "../../engine/store/errors.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import type { Add, Key, Write } from "../../engine/store/store.ts";
import { type MeterReading, meterKey, meterOf, readAccount, rewriteMeter } from "./meters.ts";

export interface MeterAddress {
  customerId: string;
  key: string;
}

export interface Spending extends MeterAddress {
  action: "consume" | "refund";
  amount: number;
  idempotencyKey?: string | undefined;
}

const receiptKey = ({ customerId, key, action, idempotencyKey }: Spending): Key => ({
  pk: `spend#${digest(JSON.stringify([customerId, key, action, idempotencyKey]), 40)}`,
  sk: "record",
});

function rewrite({ customerId, key }: MeterAddress, reading: MeterReading, meter: Meter, now: number): Write[] {
  const announcement = putTask({ kind: "announceUsage", customerId, key, sent: null }, now);
  const writes = rewriteMeter(customerId, key, reading, { meter, announcing: true, writtenAt: now });
  return reading.stored?.data.announcing ? writes : [...writes, announcement];
}

/** The change as an atomic add, if the stored terms and period still hold and the count alone can express it. */
function asAdd({ customerId, key, action, amount }: Spending, { stored, meter }: MeterReading): Add | null {
  if (!stored?.data.announcing) return null;
  const { data, count = 0, version: ifVersion } = stored;
  if (!isDeepStrictEqual(spend(data.meter, count), meter)) return null;
  const add = { op: "add", key: meterKey(customerId, key), ifVersion } as const;
  if (action === "consume") return { ...add, amount, min: 0, max: spendable(data.meter) - amount };
  return count >= amount ? { ...add, amount: -amount, min: amount, max: Number.MAX_SAFE_INTEGER } : null;
}

async function trySpending(context: Context, spending: Spending): Promise<Meter> {
  const { store, clock } = context;
  const { customerId, key, action, amount, idempotencyKey } = spending;
  const now = clock.now();
  const receipts = idempotencyKey === undefined ? [] : [receiptKey(spending)];
  const account = await readAccount(context, customerId, [key], receipts);
  const reading = meterOf(account, key);
  const isShort = action === "consume" && amount > spendable(reading.meter);
  // One read of several items is no snapshot: a twin of this call may have spent the last units just now.
  const [receipt] = isShort && receipts.length && !account.extra[0] ? await store.get(receipts) : account.extra;
  if (receipt) {
    if (receipt.data !== amount)
      throw new RefusedError("conflict", `This idempotencyKey was used with the amount ${receipt.data}`);
    return reading.meter;
  }
  if (isShort)
    throw new RefusedError(
      "insufficient",
      `The balance is ${balanceOf(reading.meter).balance}, which is short of ${amount}`,
    );

  const add = asAdd(spending, reading);
  if (add && reading.stored && !receipts.length) return spend(reading.stored.data.meter, await store.add(add));
  const meter = (action === "consume" ? spend : giveBack)(reading.meter, amount);
  const keepReceipt = (at: Key): Write => ({
    op: "put",
    ifVersion: 0,
    item: { ...at, version: 1, data: amount, expiresAt: expiryFrom(now) },
  });
  await store.write([...(add ? [add] : rewrite(spending, reading, meter, now)), ...receipts.map(keepReceipt)]);
  return meter;
}

export async function changeUsage(context: Context, spending: Spending): Promise<UsageBalance> {
  const idempotent = spending.idempotencyKey !== undefined;
  return balanceOf(await retrying(context.clock, () => trySpending(context, spending), { idempotent }));
}

export function setOverage(context: Context, address: MeterAddress, overageEnabled: boolean): Promise<UsageBalance> {
  const { store, clock } = context;
  return retrying(clock, async () => {
    const reading = meterOf(await readAccount(context, address.customerId, [address.key]), address.key);
    const meter = { ...reading.meter, overageEnabled };
    if (reading.meter.overageEnabled !== overageEnabled)
      await store.write(rewrite(address, reading, meter, clock.now()));
    return balanceOf(meter);
  });
}
