// A backfill tells the receivers nothing of the past, and must keep nothing of the present from them.
import { wasRead } from "../../billing/facts/facts.ts";
import { type History, latestAt, type Observation } from "../../billing/facts/history.ts";
import type { Subject } from "../records/records.ts";
import type { Announcement, Unit } from "../../engine/commit.ts";

/** A quiet import still reports what it changes about objects that the receivers know, or their copies would rot. */
export function toAnnounce({ announcements, cause }: Unit): Announcement[] {
  if (!cause.quiet) return announcements;
  const owed = announcements.filter(({ change, subject }) => subject?.clock || change.type === "purchase.completed");
  const subjects = new Set(owed.map(({ subject }) => subject));
  return owed.length ? announcements.filter(({ subject }) => !subject || subjects.has(subject)) : [];
}

/** Whether a quiet read of an object came in ahead of this event, so that its change was never announced. */
export function wasOvertaken(
  { clock, history }: Subject & { history: History<unknown> | null },
  { at }: Observation<unknown>,
): boolean {
  return clock === 0 && history !== null && !wasRead(at) && at < latestAt(history);
}
