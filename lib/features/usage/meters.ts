// A meter's item, and how it reads now. Its data is the meter as of some entry of its journal, and the later entries
// are applied to that in order.
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { own } from "../../billing/common/collections.ts";
import { advance, type Conditions } from "../../billing/usage/advance.ts";
import type { PeriodRecord } from "../../billing/usage/closing.ts";
import { carryOver, type Format1Meter } from "../../billing/usage/format-1.ts";
import type { Meter, MeterAddress } from "../../billing/usage/meter.ts";
import { applyOperations } from "../../billing/usage/operations.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Context } from "../../engine/ports.ts";
import { ConflictError } from "../../engine/store/errors.ts";
import { parseRef, RETENTION_MS, type Ref, refOf } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Item, Journal, JournalEntry, Key } from "../../engine/store/store.ts";
import { recordKey, withDefaults } from "../../engine/store/tables.ts";
import { type CustomerRecord, customers } from "../../pipeline/records/records.ts";
import { operationOf } from "./entries.ts";

/** What is kept beside the meter itself. */
export interface MeterNotes {
  /** The version of the customer's record whose terms the meter has. An older one must not be applied to it. */
  customerVersion: number;
  /** When the timer that closes its period is due. */
  timerAt?: number;
  /** A task is under way that will announce the balance, so a spend need not start one. */
  announcing?: boolean;
  /** The last spend that came alone, and left a task to announce it once. */
  lone?: { token: string; at: number };
  /** Until then, a key may have a receipt of format 1. */
  format1Until?: number;
}

export interface MeterRecord extends MeterNotes {
  meter: Meter;
  /** The number of the first entry that `meter` does not include. */
  appliedTo: number;
}

export type MeterItem = Item<MeterRecord> & { journal: Journal; count: number };

interface Format1Record {
  meter: Format1Meter;
  announcing: boolean;
  writtenAt: number;
}

export interface MeterReading {
  /** In either format. */
  stored: Item | undefined;
  meter: Meter;
  /** The meter as stored, before time and new terms were applied. Undefined if it has no journal yet. */
  asStored: Meter | undefined;
  notes: MeterNotes;
  /** A period of format 1 that has ended but is not written down yet. */
  unwritten: PeriodRecord[];
}

export interface VersionedCustomer {
  record: CustomerRecord;
  version: number;
}

export const meterKey = (customerId: string, key: string): Key => ({
  pk: refOf(customers.kind, customerId),
  sk: refOf("meter", key),
});

export const addressOf = ({ pk, sk }: Key): MeterAddress => ({
  customerId: parseRef(pk as Ref).id,
  key: parseRef(sk as Ref).id,
});

/** The index lists the meters of customers who have no record, in the shards of this list, for a deploy to find. */
export const METER_DIRECTORY = "all#meter";

export const hasJournal = (item: Item | undefined): item is MeterItem => item?.journal !== undefined;

export const endOfJournal = ({ start, entries }: Journal): number => start + entries.length;

/** The entries that an item's data does not include, up to the one numbered `to`. */
export const unappliedEntries = ({ data, journal }: MeterItem, to = endOfJournal(journal)): JournalEntry[] =>
  journal.entries.slice(data.appliedTo - journal.start, to - journal.start);

export function meterIn(item: MeterItem, to?: number): Meter {
  const operations = unappliedEntries(item, to).flatMap((entry) => operationOf(entry) ?? []);
  return applyOperations(item.data.meter, operations);
}

export function conditionsOf(catalogue: Catalogue, customer: CustomerRecord, key: string, now: number): Conditions {
  return { catalogue, holdings: customer.holdings, key, since: own(customer.termsChangedAt, key), now };
}

export function readMeter(
  catalogue: Catalogue,
  { record: customer, version: customerVersion }: VersionedCustomer,
  key: string,
  stored: Item | undefined,
  now: number,
): MeterReading {
  const conditions = conditionsOf(catalogue, customer, key, now);
  if (hasJournal(stored)) {
    const { meter: _, appliedTo: __, ...notes } = stored.data;
    const asStored = meterIn(stored);
    const meter = advance(asStored, conditions);
    return { stored, meter, asStored, notes: { ...notes, customerVersion }, unwritten: [] };
  }
  const unjournaled = { stored, asStored: undefined };
  if (!stored)
    return { ...unjournaled, meter: advance(undefined, conditions), notes: { customerVersion }, unwritten: [] };

  const { count = 0, data } = stored as Item<Format1Record>;
  // A count was folded into the data within seconds of the last spend.
  const lastUsedAt = count ? now : data.writtenAt;
  const state = { meter: data.meter, count, lastUsedAt, moves: customer.anniversaryMoves };
  const { meter, closed } = carryOver(state, conditions);
  const notes = { customerVersion, announcing: data.announcing, format1Until: now + RETENTION_MS };
  return { ...unjournaled, meter, notes, unwritten: closed };
}

/** One read of several items is no snapshot, so a meter can be newer than the customer that came with it. */
const isNewerThan = (customerVersion: number, item: Item | undefined): boolean =>
  hasJournal(item) && item.data.customerVersion > customerVersion;

export interface Account {
  customer: CustomerRecord;
  meters: Map<string, MeterReading>;
  extra: (Item | undefined)[];
  now: number;
}

/** A customer, some of their meters and any `extra` items, in one read. */
export async function readAccount(
  { store, settings, clock }: Pick<Context, "store" | "settings" | "clock">,
  customerId: string,
  meterKeys: readonly string[],
  extra: readonly Key[] = [],
): Promise<Account> {
  const customerKey = recordKey(customers.kind, customerId);
  const [first, ...items] = await store.get([
    customerKey,
    ...meterKeys.map((key) => meterKey(customerId, key)),
    ...extra,
  ]);
  const isOutdated = items.some((item) => isNewerThan(first?.version ?? 0, item));
  const stored = isOutdated ? await getOne(store, customerKey) : first;
  const customer = { record: withDefaults(customers, stored?.data), version: stored?.version ?? 0 };
  const now = clock.now();
  const meters = new Map(meterKeys.map((key, n) => [key, readMeter(settings.catalogue, customer, key, items[n], now)]));
  return { customer: customer.record, meters, extra: items.slice(meterKeys.length), now };
}

export const meterOf = ({ meters }: Account, key: string): MeterReading => meters.get(key) as MeterReading;

/** A commit reads each meter once, so that all that it decides rests on the version that it writes over. */
const itemsRead = new WeakMap<Commit, Map<string, Promise<Item | undefined>>>();

function readOnce(commit: Commit, key: Key): Promise<Item | undefined> {
  const known = itemsRead.get(commit) ?? new Map<string, Promise<Item | undefined>>();
  const name = JSON.stringify(key);
  const item = known.get(name) ?? getOne(commit.store, key);
  itemsRead.set(commit, known.set(name, item));
  return item;
}

/** A meter under what the customer held before this commit. */
export async function readMeterIn(commit: Commit, customerId: string, key: string): Promise<MeterReading> {
  const [stored] = await Promise.all([readOnce(commit, meterKey(customerId, key)), commit.peek(customers, customerId)]);
  const { before = customers.blank, version = 0 } = commit.seen(customers).find(({ id }) => id === customerId) ?? {};
  if (isNewerThan(version, stored)) throw new ConflictError("The customer has changed");
  return readMeter(commit.catalogue, { record: before, version }, key, stored, commit.now);
}
