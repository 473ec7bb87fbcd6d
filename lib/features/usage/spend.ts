// Applies an operation to a meter. The usual one adds an entry to the meter's journal with one plain update, so
// parallel spenders queue and do not cancel each other. One that has further effects rewrites the meter instead.
import { canonical } from "../../billing/common/digest.ts";
import { closingDueAt } from "../../billing/usage/closing.ts";
import {
  balanceOf,
  endOf,
  leadOf,
  type Meter,
  type MeterAddress,
  overageRoom,
  remainingIn,
} from "../../billing/usage/meter.ts";
import {
  applyOperations,
  limitFor,
  type Operation,
  roomBelowThresholds,
  thresholdsReached,
} from "../../billing/usage/operations.ts";
import type { Change } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { retrying } from "../../engine/retrying.ts";
import { ConflictError } from "../../engine/store/errors.ts";
import type { Add, Item, JournalEntry } from "../../engine/store/store.ts";
import { planAnnouncement } from "./announce.ts";
import { entryOf, PAUSE } from "./entries.ts";
import { endOfJournal, hasJournal, type MeterItem, type MeterReading, meterIn, unappliedEntries } from "./meters.ts";
import { type Format1Receipt, findOperation, trimJournal } from "./receipts.ts";
import { askForPause, hasTimerBy, rewriteMeter } from "./rewrite.ts";
import { readForWriting } from "./watched.ts";

export const MAX_OPEN_HOLDS = 1000;

/** Long enough for another writer to read the meter and commit a transaction. */
const PAUSE_MS = 70;

export interface Spending {
  address: MeterAddress;
  operation: Operation;
  /** Empty if it has no idempotency key. */
  entryId: string;
  format1?: Format1Receipt | undefined;
}

export interface Spent {
  /** Just after the operation, or for a repeat, now. */
  meter: Meter;
  /** For a repeat, the one that counted. */
  operation: Operation;
}

async function checkAllowed(context: Context, { address, operation }: Spending, reading: MeterReading): Promise<void> {
  const { meter } = reading;
  const { kind, amount } = operation;
  if (kind === "settle" && !meter.holds.some(({ id }) => id === operation.holdId)) {
    const lapsed = await findOperation(context, address, reading, operation.holdId);
    if (lapsed?.kind !== "hold") throw new RefusedError("not_found", "This customer has no such hold on this meter");
  }
  if (kind === "hold" && meter.holds.length >= MAX_OPEN_HOLDS) {
    throw new RefusedError("conflict", `The meter has ${MAX_OPEN_HOLDS} open holds. Settle some first`);
  }
  if (amount <= limitFor(meter, operation)) return;
  if (kind !== "consume" && kind !== "hold") {
    throw new RefusedError("invalid", `A period cannot count more than ${Number.MAX_SAFE_INTEGER}`);
  }
  throw new RefusedError("insufficient", `The balance is ${remainingIn(meter)}, which is short of ${amount}`);
}

const isUpToDate = ({ meter, asStored }: MeterReading): boolean =>
  asStored !== undefined && canonical({ ...asStored, at: meter.at }) === canonical(meter);

/**
 * How much others may add before this operation, for it still to be covered and to have no further effect. It is
 * negative if the operation needs a rewrite.
 */
function slackFor({ meter, notes }: MeterReading, operation: Operation): number {
  if (operation.kind === "settle" && meter.ended.length > 0) return -1;
  const mayStartOverage = operation.kind !== "refund" && overageRoom(meter) > 0;
  const needsTimer = mayStartOverage && !hasTimerBy(notes, meter, endOf(leadOf(meter)));
  const roomBelowOverage = needsTimer ? remainingIn(meter) : Number.MAX_SAFE_INTEGER;
  const room = Math.min(limitFor(meter, operation), roomBelowThresholds(meter, operation), roomBelowOverage);
  return room - operation.amount;
}

function asAdd(reading: MeterReading, operation: Operation, entry: JournalEntry): Add | null {
  const { stored, meter, notes } = reading;
  if (!hasJournal(stored) || !isUpToDate(reading) || !hasTimerBy(notes, meter, closingDueAt(meter))) return null;
  const slack = slackFor(reading, operation);
  // The count bounds what the entries can have taken, and rises with each, so that a rewrite notices them all.
  const amount = operation.kind === "refund" ? 1 : Math.max(1, operation.amount);
  const maxCount = Math.min(stored.count + slack, Number.MAX_SAFE_INTEGER - amount);
  if (maxCount < stored.count) return null;
  const { pk, sk, version: ifVersion, journal } = stored;
  return { op: "add", key: { pk, sk }, entry, amount, ifVersion, maxCount, maxStart: endOfJournal(journal) };
}

function thresholdEvents(address: MeterAddress, before: Meter, after: Meter): Change[] {
  return thresholdsReached(before, after).map((percent) => ({
    type: "usage.threshold_reached",
    data: { ...address, percent, balance: balanceOf(after) },
  }));
}

const isPaused = (stored: Item | undefined): boolean =>
  hasJournal(stored) && unappliedEntries(stored).some(({ text }) => text === PAUSE.text);

/** What one call remembers between its tries. */
interface Tries {
  count: number;
  /** The version at which its rewrite was last refused. */
  lostAt?: number | undefined;
  hasPaused?: true;
}

/** Waits once for another writer's pause, or asks for one if only adds have been in this writer's way. */
async function takeTurn(context: Context, { stored }: MeterReading, tries: Tries): Promise<void> {
  const isStarved = stored !== undefined && stored.version === tries.lostAt;
  tries.lostAt = undefined;
  if (!isStarved && (tries.hasPaused || !isPaused(stored))) return;
  tries.hasPaused = true;
  await (isStarved ? askForPause(context, stored) : context.clock.sleep(PAUSE_MS));
  throw new ConflictError("The meter is to be read again");
}

async function trySpending(context: Context, spending: Spending, tries: Tries): Promise<Spent> {
  const { store } = context;
  const { address, operation, entryId, format1 } = spending;
  const { reading, isWatched } = await readForWriting(context, address);
  await takeTurn(context, reading, tries);
  const earlier = entryId ? await findOperation(context, address, reading, entryId, format1) : null;
  if (earlier?.amount === operation.amount) return { meter: reading.meter, operation: earlier };
  if (earlier) {
    const subject = operation.kind === "settle" ? "This hold was settled" : "This idempotencyKey was used";
    throw new RefusedError("conflict", `${subject} with the amount ${earlier.amount}`);
  }
  await checkAllowed(context, spending, reading);

  const entry = entryOf(entryId, operation);
  const announcement = isWatched ? planAnnouncement(address, reading, tries.count === 0) : null;
  const add = announcement ? null : asAdd(reading, operation, entry);
  if (add) {
    const item = (await store.add(add)) as MeterItem;
    await trimJournal(context, address, item);
    return { meter: meterIn(item), operation };
  }

  const meter = applyOperations(reading.meter, [operation]);
  const events = thresholdEvents(address, reading.meter, meter);
  const writes = rewriteMeter(address, reading, { meter, entry, events, notes: announcement?.notes ?? {} });
  if (announcement?.before) await store.write([announcement.before]);
  tries.lostAt = reading.stored?.version;
  await store.write([...writes, ...(announcement?.along ?? [])]);
  await trimJournal(context, address, writes[0].item);
  return { meter, operation };
}

export function spend(context: Context, spending: Spending): Promise<Spent> {
  const tries: Tries = { count: 0 };
  const attempt = (count: number): Promise<Spent> => trySpending(context, spending, Object.assign(tries, { count }));
  return retrying(context.clock, attempt, { idempotent: spending.entryId !== "" });
}

export function setOverage(context: Context, address: MeterAddress, overageEnabled: boolean): Promise<Meter> {
  const tries: Tries = { count: 0 };
  return retrying(context.clock, async () => {
    const { reading, isWatched } = await readForWriting(context, address);
    if (reading.meter.overageEnabled === overageEnabled) return reading.meter;
    await takeTurn(context, reading, tries);
    const meter = { ...reading.meter, overageEnabled };
    const announcement = isWatched ? planAnnouncement(address, reading, false) : null;
    const writes = rewriteMeter(address, reading, { meter, notes: announcement?.notes ?? {} });
    tries.lostAt = reading.stored?.version;
    await context.store.write([...writes, ...(announcement?.along ?? [])]);
    return meter;
  });
}
