// A meter's item, and how it reads now. The item's count is what has been spent since its data was last written.
import { anniversaryOf, meterTerms } from "../../billing/access/access.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { own } from "../../billing/common/collections.ts";
import { digest } from "../../billing/common/digest.ts";
import { advance, type Conditions, type Meter, newMeter, spend } from "../../billing/usage/meter.ts";
import type { OveragePeriod } from "../../billing/wire/usage.ts";
import type { Context } from "../../engine/ports.ts";
import { refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage, type Page } from "../../engine/store/reading.ts";
import type { Item, Key, Put } from "../../engine/store/store.ts";
import { recordKey, withDefaults } from "../../engine/store/tables.ts";
import { type CustomerRecord, customers } from "../../pipeline/records/records.ts";

export interface MeterRecord {
  meter: Meter;
  /** A task is under way that will announce the balance, so a spend need not start one. */
  announcing: boolean;
  writtenAt: number;
}

export interface MeterReading {
  stored: Item<MeterRecord> | undefined;
  meter: Meter;
  /** A period with overage that has ended but is not written down yet. */
  closed: OveragePeriod | null;
}

export const meterKey = (customerId: string, key: string): Key => ({
  pk: refOf("customer", customerId),
  sk: `meter#${key}`,
});

const overageList = (key: string): string => `overage#${digest(key, 16)}#`;

export function readMeter(
  catalogue: Catalogue,
  { holdings, anniversaryMoves }: CustomerRecord,
  key: string,
  stored: Item<MeterRecord> | undefined,
  now: number,
): MeterReading {
  const reset = own(catalogue.entitlements, key)?.reset ?? null;
  const conditions: Conditions = {
    terms: meterTerms(catalogue, holdings, key, now),
    cycle: { reset, anniversary: reset === "monthly" ? anniversaryOf(holdings) : null },
    moves: anniversaryMoves,
    // A count is folded into the data within seconds of the last spend.
    lastUsedAt: stored && !stored.count ? stored.data.writtenAt : now,
    now,
  };
  if (!stored) return { stored, meter: newMeter(conditions), closed: null };
  return { stored, ...advance(spend(stored.data.meter, stored.count ?? 0), conditions) };
}

export interface Account {
  customer: CustomerRecord;
  meters: Map<string, MeterReading>;
  extra: (Item | undefined)[];
  now: number;
}

/** A customer, some of their meters and any `extra` items, in one read. */
export async function readAccount(
  { store, settings, clock }: Context,
  customerId: string,
  meterKeys: readonly string[],
  extra: readonly Key[] = [],
): Promise<Account> {
  const keys = [recordKey("customer", customerId), ...meterKeys.map((key) => meterKey(customerId, key)), ...extra];
  const [stored, ...items] = await store.get(keys);
  const customer = withDefaults(customers, stored?.data);
  const read = (key: string, n: number): [string, MeterReading] => [
    key,
    readMeter(settings.catalogue, customer, key, items[n] as Item<MeterRecord> | undefined, clock.now()),
  ];
  return { customer, meters: new Map(meterKeys.map(read)), extra: items.slice(meterKeys.length), now: clock.now() };
}

export const meterOf = ({ meters }: Account, key: string): MeterReading => meters.get(key) as MeterReading;

/** Newest first. The cursor is the start of the last period given. */
export async function listOverage(
  context: Context,
  customerId: string,
  key: string,
  limit: number,
  after?: string,
): Promise<Page<OveragePeriod>> {
  const { closed } = meterOf(await readAccount(context, customerId, [key]), key);
  const list = overageList(key);
  const range = { pks: [refOf("customer", customerId)], ...startingWith(list), descending: true, limit };
  const stored = await itemPage<OveragePeriod>(context.store, { ...range, after: after && list + after });
  const written = stored.rows.map(({ data }) => data);
  const isUnwritten = closed && !after && written[0]?.periodStart !== closed.periodStart;
  const rows = isUnwritten ? [closed, ...written] : written;
  return {
    rows: rows.slice(0, limit),
    next: stored.next || rows.length > limit ? rows[limit - 1]?.periodStart : undefined,
  };
}

/** Writes a meter afresh, provided that nothing was spent since it was read, and with it the period that it closed. */
export function rewriteMeter(
  customerId: string,
  key: string,
  { stored, closed }: MeterReading,
  data: MeterRecord,
): Put[] {
  const at = meterKey(customerId, key);
  const version = stored?.version ?? 0;
  const item = { ...at, version: version + 1, data, count: 0 };
  const put: Put = { op: "put", item, ifVersion: version, ...(stored && { ifCount: stored.count ?? 0 }) };
  if (!closed) return [put];
  return [put, { op: "put", item: { pk: at.pk, sk: overageList(key) + closed.periodStart, version: 1, data: closed } }];
}
