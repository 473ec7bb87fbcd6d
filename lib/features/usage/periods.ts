// A meter's closed periods. Those with overage have a list of their own, so that it never has to be filtered.
import { compareText } from "../../billing/common/collections.ts";
import { digest } from "../../billing/common/digest.ts";
import { type PeriodRecord, periodView, takeClosed } from "../../billing/usage/closing.ts";
import type { MeterAddress } from "../../billing/usage/meter.ts";
import type { OveragePeriod } from "../../billing/wire/usage.ts";
import type { Context } from "../../engine/ports.ts";
import { refOf, shardOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage, type Page } from "../../engine/store/reading.ts";
import type { Item, Put } from "../../engine/store/store.ts";
import { customers } from "../../pipeline/records/records.ts";
import { meterOf, readAccount } from "./meters.ts";

/** The index lists every period, in the shards of this list. */
export const PERIOD_DIRECTORY = "all#period";

type StoredPeriod = PeriodRecord & MeterAddress;

export const periodList = (key: string, hasOverage: boolean): string =>
  `${hasOverage ? "overage" : "period"}#${digest(key, 16)}#`;

export function putPeriod({ customerId, key }: MeterAddress, record: PeriodRecord): Put {
  const { id } = periodView({ customerId, key }, record);
  const data: StoredPeriod = { ...record, customerId, key };
  const place = { pk: refOf(customers.kind, customerId), sk: periodList(key, record.overage > 0) + record.periodStart };
  return { op: "put", item: { ...place, version: 1, data, index: { pk: shardOf(PERIOD_DIRECTORY, id), sk: id } } };
}

/** For an item that the directory lists. */
export function periodOfItem(item: Item): OveragePeriod & MeterAddress {
  const { customerId, key, ...record } = item.data as StoredPeriod;
  return { customerId, key, ...periodView({ customerId, key }, record) };
}

export interface PeriodsRequest extends MeterAddress {
  /** Also the periods with no overage. */
  all: boolean;
  limit: number;
  /** The start of the last period given. */
  after?: string | undefined;
}

/** Newest first, with those that have closed but are not written down yet. */
export async function listPeriods(context: Context, request: PeriodsRequest): Promise<Page<OveragePeriod>> {
  const { customerId, key, all, limit, after } = request;
  const { meter, unwritten } = meterOf(await readAccount(context, customerId, [key]), key);
  const pending = [...unwritten, ...takeClosed(meter).closed].filter(
    ({ overage, periodStart }) => (all || overage > 0) && (after === undefined || periodStart < after),
  );
  const readList = (list: string): Promise<Page<Item<PeriodRecord>>> => {
    const range = { pks: [refOf(customers.kind, customerId)], ...startingWith(list), descending: true, limit };
    return itemPage(context.store, { ...range, after: after && list + after });
  };
  const lists = all ? [periodList(key, true), periodList(key, false)] : [periodList(key, true)];
  const pages = await Promise.all(lists.map(readList));

  const written = pages.flatMap(({ rows }) => rows.map(({ data }) => data));
  const byStart = new Map([...pending, ...written].map((record) => [record.periodStart, record]));
  const records = [...byStart.values()].sort((a, b) => compareText(b.periodStart, a.periodStart));
  const rows = records.slice(0, limit).map((record) => periodView(request, record));
  const hasMore = records.length > limit || pages.some(({ next }) => next !== undefined);
  return { rows, next: hasMore ? rows.at(-1)?.periodStart : undefined };
}
