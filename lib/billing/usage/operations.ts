// What an app does to a meter. Whether an operation may go ahead is decided before, so applying one never fails.
import { draw, markRecent, payDebts } from "./drawing.ts";
import { endHold, takeHold } from "./holds.ts";
import {
  countable,
  includedIn,
  leadOf,
  type Meter,
  overageRoom,
  partsOf,
  spendable,
  tallyOf,
  totalDrawn,
} from "./meter.ts";
import { UNLIMITED } from "./terms.ts";

export type Operation =
  | { kind: "consume" | "record" | "refund"; amount: number }
  | { kind: "hold"; amount: number; holdId: string; expiresAt: number }
  | { kind: "settle"; amount: number; holdId: string };

/** What neither the parts nor overage cover is debt. */
function record(draft: Meter, amount: number): void {
  const draws = draw(draft, amount);
  markRecent(draft, draws);
  const uncovered = amount - totalDrawn(draws);
  const overage = Math.min(uncovered, overageRoom(draft));
  if (overage > 0 && draft.overage) draft.period.billing = draft.overage;
  draft.period.consumed += amount;
  draft.period.overage += overage;
  draft.debt += uncovered - overage;
}

/** Undoes spending in the reverse order, so a job that fails just after a reset still gets its credits back. */
function refund(draft: Meter, amount: number): void {
  const { period } = draft;
  let left = Math.min(amount, period.consumed);
  const beyondPeriod = amount - left;
  const take = (most: number): number => {
    const taken = Math.min(left, most);
    left -= taken;
    return taken;
  };
  period.consumed -= left;
  draft.debt -= take(draft.debt);
  period.overage -= take(period.overage);
  for (const { stock } of partsOf(draft).reverse()) {
    const taken = take(stock.recent);
    stock.recent -= taken;
    stock.spent -= taken;
  }
  left = beyondPeriod;
  for (const stock of [draft.credits, ...draft.expiring]) {
    if (!stock.earlier) continue;
    const taken = take(stock.earlier);
    stock.earlier -= taken;
    stock.spent -= taken;
  }
}

/** A hold that has lapsed has nothing set aside, so all of its amount is recorded. */
function settle(draft: Meter, holdId: string, amount: number): void {
  const hold = draft.holds.find(({ id }) => id === holdId);
  const covered = Math.min(amount, hold?.amount ?? 0);
  if (hold) endHold(draft, hold, covered);
  record(draft, amount - covered);
}

/** The thresholds still to be announced in this period, each with the use that reaches it. */
function thresholdsAhead(meter: Meter): { percent: number; use: number }[] {
  const included = includedIn(meter);
  if (included === 0 || included === UNLIMITED) return [];
  const ahead = meter.alerts.filter((percent) => !leadOf(meter).alerted?.includes(percent));
  return ahead.map((percent) => ({ percent, use: Math.ceil((included * percent) / 100) }));
}

const addsUse = ({ kind }: Operation): boolean => kind !== "hold" && kind !== "refund";

function markThresholds(draft: Meter): void {
  const lead = leadOf(draft);
  const reached = thresholdsAhead(draft).filter(({ use }) => use <= tallyOf(draft).consumed);
  if (reached.length) lead.alerted = [...(lead.alerted ?? []), ...reached.map(({ percent }) => percent)];
}

function apply(draft: Meter, operation: Operation): void {
  const { amount } = operation;
  if (operation.kind === "hold") takeHold(draft, { id: operation.holdId, amount, expiresAt: operation.expiresAt });
  else if (operation.kind === "settle") settle(draft, operation.holdId, amount);
  else if (operation.kind === "refund") refund(draft, amount);
  else record(draft, amount);
  payDebts(draft);
  if (addsUse(operation)) markThresholds(draft);
}

export function applyOperations(meter: Meter, operations: readonly Operation[]): Meter {
  if (!operations.length) return meter;
  const draft = structuredClone(meter);
  for (const operation of operations) apply(draft, operation);
  return draft;
}

/** In rising order. */
export function thresholdsReached(before: Meter, after: Meter): number[] {
  const { alerted = [] } = leadOf(after);
  return alerted.filter((percent) => !leadOf(before).alerted?.includes(percent)).sort((a, b) => a - b);
}

/** The largest amount that an operation of this kind may have. */
export function limitFor(meter: Meter, { kind }: Operation): number {
  if (kind === "refund") return UNLIMITED;
  return kind === "consume" || kind === "hold" ? spendable(meter) : countable(meter);
}

/** The largest amount with which an operation of this kind reaches no threshold. */
export function roomBelowThresholds(meter: Meter, operation: Operation): number {
  const uses = addsUse(operation) ? thresholdsAhead(meter).map(({ use }) => use) : [];
  return Math.min(UNLIMITED, ...uses.map((use) => use - 1 - tallyOf(meter).consumed));
}
