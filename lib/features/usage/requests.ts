// What an app asks of a meter, as operations.
import { compareText, groupBy, sum } from "../../billing/common/collections.ts";
import { digest, fingerprint } from "../../billing/common/digest.ts";
import { isoFromMs, SECOND_MS } from "../../billing/common/time.ts";
import { balanceOf, type MeterAddress } from "../../billing/usage/meter.ts";
import type { Operation } from "../../billing/usage/operations.ts";
import type { UsageBalance, UsageHold, UsageRecord } from "../../billing/wire/usage.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { retrying, tryWrite } from "../../engine/retrying.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import { entryIdOf } from "./entries.ts";
import { format1Receipt } from "./receipts.ts";
import { setOverage, spend } from "./spend.ts";

const HOLD_PREFIX = "hold_";
const HOLDER_LENGTH = 8;
const METERS_AT_ONCE = 32;

export async function changeUsage(
  context: Context,
  kind: "consume" | "refund" | "record",
  { customerId, key, amount, idempotencyKey }: UsageRecord & { idempotencyKey?: string | undefined },
): Promise<UsageBalance> {
  const address = { customerId, key };
  const entryId = idempotencyKey ? entryIdOf(address, kind, idempotencyKey) : "";
  const format1 = idempotencyKey && kind !== "record" ? format1Receipt(address, kind, idempotencyKey) : undefined;
  const { meter } = await spend(context, { address, entryId, operation: { kind, amount }, format1 });
  return balanceOf(meter);
}

export interface HoldRequest extends UsageRecord {
  idempotencyKey: string;
  ttlSeconds: number;
  /** Tells a caller's own repeat from another caller with the same key. */
  holder?: string | undefined;
}

export async function holdUsage(context: Context, request: HoldRequest): Promise<UsageHold> {
  const { customerId, key, amount, idempotencyKey, ttlSeconds } = request;
  const address = { customerId, key };
  const holdId = entryIdOf(address, "hold", idempotencyKey);
  const holder = request.holder ? digest(request.holder, HOLDER_LENGTH) : "";
  const lapsesAt = context.clock.now() + ttlSeconds * SECOND_MS;
  const wanted: Operation = { kind: "hold", amount, holdId, expiresAt: lapsesAt, holder };
  const { meter, operation } = await spend(context, { address, entryId: holdId, operation: wanted });
  const taken = operation as typeof wanted;
  const status = meter.holds.some(({ id }) => id === holdId) ? "held" : "ended";
  if (status === "held" && holder && holder !== taken.holder) {
    throw new RefusedError("conflict", "Another call has the hold with this idempotencyKey");
  }
  return { ...balanceOf(meter), holdId: HOLD_PREFIX + holdId, status, expiresAt: isoFromMs(taken.expiresAt) };
}

export async function settleHold(
  context: Context,
  { customerId, key, amount, holdId: given }: UsageRecord & { holdId: string },
): Promise<UsageBalance> {
  const address = { customerId, key };
  const holdId = given.startsWith(HOLD_PREFIX) ? given.slice(HOLD_PREFIX.length) : "";
  const entryId = entryIdOf(address, "settle", holdId);
  const { meter } = await spend(context, { address, entryId, operation: { kind: "settle", amount, holdId } });
  return balanceOf(meter);
}

export async function configureOverage(context: Context, address: MeterAddress, isOn: boolean): Promise<UsageBalance> {
  return balanceOf(await setOverage(context, address, isOn));
}

/** One record for each meter, in a fixed order. */
function totalsOf(records: readonly UsageRecord[]): UsageRecord[] {
  const byMeter = [...groupBy(records, ({ customerId, key }) => JSON.stringify([customerId, key]))];
  return byMeter
    .sort(([a], [b]) => compareText(a, b))
    .map(([, some]) => ({ ...(some[0] as UsageRecord), amount: sum(some.map(({ amount }) => amount)) }));
}

/** Ties a key to one batch, so that a repeat can only finish that batch. */
async function claimBatch({ store, clock }: Context, idempotencyKey: string, totals: UsageRecord[]): Promise<void> {
  const key = { pk: `batch#${digest(idempotencyKey, 40)}`, sk: "record" };
  const data = fingerprint(totals);
  const item = { ...key, version: 1, data, expiresAt: expiryFrom(clock.now()) };
  if (await tryWrite(store, [{ op: "put", item, ifVersion: 0 }])) return;
  const claimed = await getOne<string>(store, key);
  if (claimed?.data !== data) throw new RefusedError("conflict", "This idempotencyKey was used with other records");
}

/** Each meter takes its total as one operation, under the batch's key. */
export async function recordBatch(context: Context, idempotencyKey: string, records: UsageRecord[]): Promise<void> {
  const totals = totalsOf(records);
  if (totals.some(({ amount }) => !Number.isSafeInteger(amount))) {
    throw new RefusedError("invalid", `records: a meter's amounts add up to more than ${Number.MAX_SAFE_INTEGER}`);
  }
  await retrying(context.clock, () => claimBatch(context, idempotencyKey, totals));
  await concurrently(totals, METERS_AT_ONCE, async ({ amount, ...address }) => {
    const entryId = entryIdOf(address, "batch", idempotencyKey);
    await spend(context, { address, entryId, operation: { kind: "record", amount } });
  });
}
