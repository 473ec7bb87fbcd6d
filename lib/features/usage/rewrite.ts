// Writes a meter afresh, together with all that follows from it: closed periods, events and the next timer.

import { fingerprint } from "../../billing/common/digest.ts";
import { closingDueAt, periodView, takeClosed } from "../../billing/usage/closing.ts";
import type { Meter, MeterAddress } from "../../billing/usage/meter.ts";
import type { Change } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { ConflictError } from "../../engine/store/errors.ts";
import { shardOf } from "../../engine/store/keys.ts";
import type { Item, JournalEntry, Key, Put } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { PAUSE } from "./entries.ts";
import {
  endOfJournal,
  hasJournal,
  METER_DIRECTORY,
  type MeterItem,
  type MeterNotes,
  type MeterReading,
  meterKey,
  readMeterIn,
} from "./meters.ts";
import { putPeriod } from "./periods.ts";

export interface Rewrite {
  /** The default is the meter as it was read. */
  meter?: Meter;
  notes?: Partial<MeterNotes>;
  /** That of an operation which `meter` includes. */
  entry?: JournalEntry;
  events?: Change[];
}

/** Whether a timer that is still to fire will look at the meter by `dueAt`. */
export const hasTimerBy = ({ timerAt }: MeterNotes, { at }: Meter, dueAt: number | null): boolean =>
  dueAt === null || (timerAt !== undefined && timerAt > at && timerAt <= dueAt);

/** Whether a period with overage is waiting to be written down, or for a timer. */
export function needsClosing({
  meter: read,
  notes,
  unwritten,
}: Pick<MeterReading, "meter" | "notes" | "unwritten">): boolean {
  const { meter, closed } = takeClosed(read);
  return [...unwritten, ...closed].some(({ overage }) => overage > 0) || !hasTimerBy(notes, meter, closingDueAt(meter));
}

const indexOf = ({ customerId, key }: MeterAddress): Key => ({
  pk: shardOf(METER_DIRECTORY, customerId),
  sk: fingerprint([customerId, key]),
});

/** The meter's put comes first. It holds only if nothing was added to the journal since it was read. */
export function rewriteMeter(
  address: MeterAddress,
  reading: MeterReading,
  { meter: changed = reading.meter, notes: changedNotes, entry, events = [] }: Rewrite = {},
): [Put & { item: MeterItem }, ...Put[]] {
  const { customerId, key } = address;
  const { stored, unwritten } = reading;
  const { meter, closed } = takeClosed(changed);
  const { timerAt = 0, ...notes } = { ...reading.notes, ...changedNotes };

  const dueAt = closingDueAt(meter);
  const newTimerAt = hasTimerBy(reading.notes, meter, dueAt) ? null : dueAt;
  const nextTimerAt = newTimerAt ?? timerAt;
  const billable = closed.filter(({ overage }) => overage > 0);
  const changes = [
    ...events,
    ...billable.map((record): Change => {
      return { type: "usage.period_closed", data: { customerId, key, period: periodView(address, record) } };
    }),
  ];

  const { start = 0, entries = [] } = stored?.journal ?? {};
  const journal = { start, entries: entry ? [...entries, entry] : entries, added: 1 };
  const data = {
    ...notes,
    ...(nextTimerAt > meter.at && { timerAt: nextTimerAt }),
    meter,
    appliedTo: endOfJournal(journal),
  };
  const version = stored?.version ?? 0;
  const listing = notes.customerVersion === 0 && { index: indexOf(address) };
  const item = { ...meterKey(customerId, key), version: version + 1, data, count: 0, journal, ...listing };
  return [
    { op: "put", item, ifVersion: version, ...(stored && { ifCount: stored.count ?? 0 }) },
    ...[...unwritten, ...closed].map((record) => putPeriod(address, record)),
    ...(changes.length ? [putTask({ kind: "announceChanges", changes }, meter.at)] : []),
    ...(newTimerAt === null ? [] : [putTask({ kind: "closePeriods", customerId, key }, newTimerAt)]),
  ];
}

export async function closePeriods(commit: Commit, { customerId, key }: TaskOf<"closePeriods">): Promise<void> {
  const reading = await readMeterIn(commit, customerId, key);
  // A timer that has fired is struck off, so that a spender whose clock is behind does not count on it.
  const hasFired = (reading.notes.timerAt ?? Number.POSITIVE_INFINITY) <= reading.meter.at;
  if (!hasFired && !needsClosing(reading)) return;
  for (const write of rewriteMeter({ customerId, key }, reading)) commit.write(write);
}

/** A rewrite cannot get between the spends of a busy meter, so a writer that keeps losing asks them to wait. */
export async function askForPause({ store }: Pick<Context, "store">, stored: Item | undefined): Promise<void> {
  if (!hasJournal(stored)) return;
  const { pk, sk, version: ifVersion } = stored;
  const always = { maxCount: Number.MAX_SAFE_INTEGER, maxStart: Number.MAX_SAFE_INTEGER };
  try {
    await store.add({ op: "add", key: { pk, sk }, entry: PAUSE, amount: 1, ifVersion, ...always });
  } catch (error) {
    if (!(error instanceof ConflictError)) throw error;
  }
}
