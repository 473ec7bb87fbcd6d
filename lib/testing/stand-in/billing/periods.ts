// Billing periods, in UTC. A month that is too short for the anchor's day ends on its last day.
import { SECOND_MS } from "../../../billing/common/time.ts";
import { DAY } from "../state/fields.ts";

export interface Recurrence {
  interval: string;
  interval_count?: number;
}

export interface Period {
  start: number;
  end: number;
}

function addMonths(time: number, months: number): number {
  const date = new Date(time * SECOND_MS);
  const month = date.getUTCMonth() + months;
  const lastDay = new Date(Date.UTC(date.getUTCFullYear(), month + 1, 0)).getUTCDate();
  return date.setUTCMonth(month, Math.min(date.getUTCDate(), lastDay)) / SECOND_MS;
}

export function addIntervals(time: number, { interval, interval_count = 1 }: Recurrence, times = 1): number {
  const count = interval_count * times;
  if (interval === "day") return time + count * DAY;
  if (interval === "week") return time + count * 7 * DAY;
  return addMonths(time, interval === "year" ? count * 12 : count);
}

/** The whole period, counted from the anchor, that `time` falls in. */
export function periodAt(anchor: number, recurrence: Recurrence, time: number): Period {
  let passed = 0;
  while (addIntervals(anchor, recurrence, passed) > time) passed -= 1;
  while (addIntervals(anchor, recurrence, passed + 1) <= time) passed += 1;
  return { start: addIntervals(anchor, recurrence, passed), end: addIntervals(anchor, recurrence, passed + 1) };
}

export const isSameRecurrence = (a: Recurrence, b: Recurrence): boolean =>
  a.interval === b.interval && (a.interval_count ?? 1) === (b.interval_count ?? 1);
