// Sends `usage.updated`, at most once in each interval, and always after the last change.
//
// A spend that comes alone leaves a task that announces once and writes nothing else. The task is stored first, with no
// transaction, so no crash can lose it. Spends that follow start a task that announces for as long as the meter moves.
import { randomBytes } from "node:crypto";
import { fingerprint } from "../../billing/common/digest.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import { nextTime } from "../../billing/events/stamping.ts";
import { balanceOf, type MeterAddress } from "../../billing/usage/meter.ts";
import type { Commit } from "../../engine/commit.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Put } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { customers } from "../../pipeline/records/records.ts";
import { type MeterNotes, type MeterReading, readMeterIn } from "./meters.ts";
import { rewriteMeter } from "./rewrite.ts";

/** The event is stamped up to a few milliseconds early, and two must still be 10 s apart. */
const INTERVAL_MS = 10 * SECOND_MS + 250;
/** How long a lone spend's task has to announce it, before the next announcement would come too close. */
const LONE_WINDOW_MS = 3 * SECOND_MS;

/** What a rewrite of the meter does for its change to be announced. */
export interface AnnouncementPlan {
  notes: Partial<MeterNotes>;
  /** To be written before the meter. */
  before?: Put;
  /** To be written in one transaction with it. */
  along?: Put[];
}

/** Null if a task will see the change anyway. */
export function planAnnouncement(
  address: MeterAddress,
  { stored, notes, meter: { at: now } }: MeterReading,
  mayGoAlone: boolean,
): AnnouncementPlan | null {
  if (notes.announcing) return null;
  const nextAt = notes.lone ? notes.lone.at + LONE_WINDOW_MS + INTERVAL_MS : now;
  if (nextAt > now || !mayGoAlone) {
    const task = putTask({ kind: "announceUsage", ...address, sent: null }, Math.max(now, nextAt));
    return { notes: { announcing: true }, along: [task] };
  }
  const token = randomBytes(6).toString("base64url");
  const before = putTask({ kind: "announceLoneSpend", ...address, token, version: stored?.version ?? 0 }, now);
  return { notes: { lone: { token, at: now } }, before };
}

async function timeOfEvent(commit: Commit, customerId: string): Promise<number> {
  return nextTime(commit.now, [(await commit.peek(customers, customerId)).clock]);
}

export async function announceLoneSpend(commit: Commit, task: TaskOf<"announceLoneSpend">): Promise<void> {
  const { customerId, key, token, version } = task;
  const address = { customerId, key };
  const reading = await readMeterIn(commit, customerId, key);
  const { lone, announcing } = reading.notes;
  if (lone?.token !== token) {
    // The spend may still be on its way. A new version makes it try again, and leave another task.
    const isUnchanged = (reading.stored?.version ?? 0) === version;
    for (const write of isUnchanged ? rewriteMeter(address, reading) : []) commit.write(write);
    return;
  }
  if ((await timeOfEvent(commit, customerId)) <= lone.at + LONE_WINDOW_MS) {
    commit.emit({ type: "usage.updated", data: { ...address, balance: balanceOf(reading.meter) } });
  } else if (!announcing) {
    for (const write of rewriteMeter(address, reading, { notes: { announcing: true } })) commit.write(write);
    commit.spawn({ kind: "announceUsage", ...address, sent: null });
  }
}

export async function announceUsage(commit: Commit, task: TaskOf<"announceUsage">): Promise<void> {
  const { customerId, key } = task;
  const reading = await readMeterIn(commit, customerId, key);
  const balance = balanceOf(reading.meter);
  const sent = fingerprint(balance);
  if (sent === task.sent) {
    // A spend that slips in makes this write fail, and the retry then announces it.
    for (const write of rewriteMeter({ customerId, key }, reading, { notes: { announcing: false } }))
      commit.write(write);
    return;
  }
  commit.emit({ type: "usage.updated", data: { customerId, key, balance } });
  commit.spawn({ ...task, sent }, (await timeOfEvent(commit, customerId)) + INTERVAL_MS);
}
