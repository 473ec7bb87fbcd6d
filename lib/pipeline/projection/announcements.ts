// Turns a commit's changes into domain events: which of them are sent, in what order, and with what times.

import {
  customerOf,
  customersNamedBy,
  emissionOrder,
  lastTimeOfMeter,
  nextTime,
  stamp,
} from "../../billing/events/stamping.ts";
import { meterKeysOf } from "../../billing/usage/terms.ts";
import type { EventData } from "../../billing/wire/wire.ts";
import type { Announcement, Commit } from "../../engine/commit.ts";
import type { Emitted, Outcome } from "../../engine/ledger.ts";
import { parseRef, type Ref, refOf } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import { type Announced, customers, invoices, payments, sessions, subscriptions } from "../records/records.ts";

const ANNOUNCED_TABLES: readonly Table<Announced>[] = [customers, subscriptions, sessions, invoices, payments];

function locate(ref: Ref): [Table<Announced>, id: string] {
  const { kind, id } = parseRef(ref);
  return [ANNOUNCED_TABLES.find((table) => table.kind === kind) as Table<Announced>, id];
}

/** A quiet import still reports what it changes about objects that the receivers know, or their copies would rot. */
async function owedAnnouncements(commit: Commit): Promise<Announcement[]> {
  const { announcements, cause } = commit;
  if (!cause.quiet) return announcements;
  const known = new Set<Ref | undefined>();
  for (const { change, subject } of announcements) {
    const record = subject && (await commit.peek(...locate(subject)));
    if (record?.clock || record?.isOwed || change.type === "purchase.completed") known.add(subject);
  }
  return known.size ? announcements.filter(({ subject }) => !subject || known.has(subject)) : [];
}

/** Gives a time that is later than the last event of each record, and notes it on them. */
async function takeTime(commit: Commit, refs: Ref[]): Promise<number> {
  const lastTimes: number[] = [];
  for (const ref of refs) lastTimes.push((await commit.peek(...locate(ref))).clock);
  const at = nextTime(commit.now, lastTimes);
  for (const ref of refs) await commit.update(...locate(ref), { clock: at });
  return at;
}

/**
 * Noting a time on the customer would double the cost of `usage.updated`. So it takes a time just past, which no other
 * event can have. Null if the customer had an event since.
 */
async function timeJustPast(commit: Commit, { customerId, key }: EventData["usage.updated"]): Promise<number | null> {
  const meterKeys = meterKeysOf(commit.catalogue);
  if (!meterKeys.includes(key)) return null;
  const at = lastTimeOfMeter(commit.now, meterKeys.indexOf(key), meterKeys.length);
  return (await commit.peek(customers, customerId)).clock < at ? at : null;
}

export async function stampAnnouncements(
  commit: Commit,
  entryId: string,
): Promise<Pick<Outcome, "emitted" | "previous">> {
  const inOrder = (await owedAnnouncements(commit)).toSorted((a, b) => emissionOrder(a.change, b.change));
  const emitted: Emitted[] = [];
  const previous = new Map<string, string | null>();
  for (const { change, subject, receiverId } of inOrder) {
    const customerId = customerOf(change);
    // Usage would push a customer's billing history off their timeline.
    if (customerId !== null && change.type !== "usage.updated" && !previous.has(customerId)) {
      previous.set(customerId, (await commit.peek(customers, customerId)).lastEntryId);
      await commit.update(customers, customerId, { lastEntryId: entryId });
    }
    const owners = customersNamedBy(change).map((id) => refOf(customers.kind, id));
    const justPast = change.type === "usage.updated" ? await timeJustPast(commit, change.data) : null;
    const at = justPast ?? (await takeTime(commit, subject ? [subject, ...owners] : owners));
    const event = stamp(change, at, commit.cause.source, `${entryId} ${emitted.length}`);
    const noticed = change.type === "notice.created" && subject && { about: subject };
    emitted.push({ event, ...noticed, ...(receiverId && { receiverId }) });
  }
  return { emitted, previous: [...previous] };
}
