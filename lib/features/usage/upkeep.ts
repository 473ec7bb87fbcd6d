// Brings meters up to date when no call does: at the end of a period with overage, and after a deploy or an upgrade.

import { dependsOnPast } from "../../billing/usage/advance.ts";
import type { PeriodRecord } from "../../billing/usage/closing.ts";
import { meterKeysOf } from "../../billing/usage/terms.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Entry } from "../../engine/ledger.ts";
import { parseRef, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { customers } from "../../pipeline/records/records.ts";
import { type MeterReading, meterKey, readMeterIn } from "./meters.ts";
import { periodList, putPeriod } from "./periods.ts";
import { needsClosing, rewriteMeter } from "./rewrite.ts";

const PERIODS_AT_ONCE = 50;

export async function closePeriods(commit: Commit, { customerId, key }: TaskOf<"closePeriods">): Promise<void> {
  const reading = await readMeterIn(commit, customerId, key);
  // A timer that has fired is struck off, so that a spender whose clock is behind does not count on it.
  const hasFired = (reading.notes.timerAt ?? Number.POSITIVE_INFINITY) <= reading.meter.at;
  if (!hasFired && !needsClosing(reading)) return;
  for (const write of rewriteMeter({ customerId, key }, reading)) commit.write(write);
}

const METERS_AT_ONCE = 15;

/** Whether its periods would go on passing under other terms than the catalogue's. */
const needsStoring = ({ meter, asStored }: MeterReading): boolean =>
  asStored ? asStored.revision !== meter.revision : dependsOnPast(meter);

async function readMetersIn(commit: Commit, customerId: string, keys: string[]): Promise<[string, MeterReading][]> {
  return Promise.all(keys.map(async (key) => [key, await readMeterIn(commit, customerId, key)]));
}

export async function storeMeters(commit: Commit, task: TaskOf<"storeMeters">): Promise<void> {
  const { customerId, from } = task;
  const keys = meterKeysOf(commit.catalogue);
  const next = from + METERS_AT_ONCE;
  for (const [key, reading] of await readMetersIn(commit, customerId, keys.slice(from, next))) {
    const isDue = needsStoring(reading) || dependsOnPast(reading.meter);
    for (const write of isDue ? rewriteMeter({ customerId, key }, reading) : []) commit.write(write);
  }
  if (next < keys.length) commit.spawn({ ...task, from: next });
}

const storedLater = new WeakMap<Commit, Set<string>>();

export function storeMetersLater(commit: Commit, customerId: string): void {
  const customerIds = storedLater.get(commit) ?? new Set<string>();
  if (!customerIds.has(customerId)) commit.spawn({ kind: "storeMeters", customerId, from: 0 });
  storedLater.set(commit, customerIds.add(customerId));
}

/** A deploy refreshes every customer, which is when their meters take the new catalogue for good. */
export async function followRefresh(commit: Commit, { task }: Entry): Promise<void> {
  const refs = task?.kind === "refresh" ? task.refs : [];
  for (const { id } of refs.map(parseRef).filter(({ kind }) => kind === customers.kind)) {
    const readings = await readMetersIn(commit, id, meterKeysOf(commit.catalogue));
    if (readings.some(([, reading]) => needsStoring(reading))) storeMetersLater(commit, id);
  }
}

/** Lists a meter's periods of format 1 in the directory. */
export async function indexPeriods(commit: Commit, task: TaskOf<"indexPeriods">): Promise<void> {
  const { customerId, key, after } = task;
  const range = { pks: [refOf(customers.kind, customerId)], ...startingWith(periodList(key, true)), after };
  const { rows, next } = await itemPage<PeriodRecord>(commit.store, { ...range, limit: PERIODS_AT_ONCE });
  for (const { data, index } of rows) if (!index) commit.write(putPeriod(task, data));
  if (next !== undefined) commit.spawn({ ...task, after: next });
}

/** Format 1 set no timer for a period with overage, and listed no period in the directory. */
export async function rebuildMeters(commit: Commit, customerId: string): Promise<void> {
  const keys = meterKeysOf(commit.catalogue);
  const items = await commit.store.get(keys.map((key) => meterKey(customerId, key)));
  for (const key of keys.filter((_, n) => items[n])) {
    const [reading, periods] = await Promise.all([
      readMeterIn(commit, customerId, key),
      commit.store.query({ pk: refOf(customers.kind, customerId), ...startingWith(periodList(key, true)), limit: 1 }),
    ]);
    if (periods.length) commit.spawn({ kind: "indexPeriods", customerId, key });
    if (needsClosing(reading)) commit.spawn({ kind: "closePeriods", customerId, key });
  }
}
