// Stores meters under a new catalogue, so that periods which pass with no call have the terms that applied then.

import { NO_HOLDINGS } from "../../billing/access/holdings.ts";
import { dependsOnPast, hasOtherTerms } from "../../billing/usage/advance.ts";
import { meterKeysOf, termsOf } from "../../billing/usage/terms.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Entry } from "../../engine/ledger.ts";
import { parseRef, shardsOf } from "../../engine/store/keys.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { customers } from "../../pipeline/records/records.ts";
import { addressOf, METER_DIRECTORY, type MeterReading, type MeterRecord, readMeterIn } from "./meters.ts";
import { rewriteMeter } from "./rewrite.ts";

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
export async function followDeploy(commit: Commit, { task }: Entry): Promise<void> {
  if (task?.kind === "applyCatalogue") {
    for (const pk of shardsOf(METER_DIRECTORY)) commit.spawn({ kind: "storeListedMeters", pk });
  }
  const refs = task?.kind === "refresh" ? task.refs : [];
  for (const { id } of refs.map(parseRef).filter(({ kind }) => kind === customers.kind)) {
    const readings = await readMetersIn(commit, id, meterKeysOf(commit.catalogue));
    if (readings.some(([, reading]) => needsStoring(reading))) storeMetersLater(commit, id);
  }
}

const LISTED_AT_ONCE = 80;

/** Customers with no record can be very many, so their meters are written only if the deploy changed their terms. */
export async function storeListedMeters(commit: Commit, task: TaskOf<"storeListedMeters">): Promise<void> {
  const request = { pks: [task.pk], after: task.after, limit: LISTED_AT_ONCE };
  const { rows, next } = await indexedItemPage<MeterRecord>(commit.store, request);
  const keys = meterKeysOf(commit.catalogue);
  for (const item of rows) {
    const { customerId, key } = addressOf(item);
    const terms = termsOf(commit.catalogue, NO_HOLDINGS, key, commit.now);
    if (keys.includes(key) && hasOtherTerms(item.data.meter, terms)) storeMetersLater(commit, customerId);
  }
  if (next !== undefined) commit.spawn({ ...task, after: next });
}
