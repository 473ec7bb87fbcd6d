// A backfill tells the receivers nothing of the past, and must keep nothing of the present from them.
import { wasRead } from "../../billing/facts/facts.ts";
import { type History, latestAt, type Observation } from "../../billing/facts/history.ts";
import type { Announced } from "../records/records.ts";

/** Whether a quiet read of an object came in ahead of this event, so that its change was never announced. */
export function wasOvertaken(
  { clock, isOwed, history }: Announced & { history: History<unknown> | null },
  { at }: Observation<unknown>,
): boolean {
  return clock === 0 && !isOwed && history !== null && !wasRead(at) && at < latestAt(history);
}
