// What an app does to a meter. Whether an operation may go ahead is decided before, so applying one never fails.
import { sum } from "../common/collections.ts";
import { count, draw, giveBack } from "./drawing.ts";
import { DEBT, drawnOn, OVERAGE, splitDraws, totalDrawn, withNewestGone } from "./draws.ts";
import { redrawGauge } from "./gauge.ts";
import { endHold, heldOf, takeHold } from "./holds.ts";
import {
  allowancePart,
  countable,
  holdsOf,
  includedIn,
  leadOf,
  type Meter,
  overageRoom,
  spendable,
  tallyOf,
} from "./meter.ts";
import { billAt } from "./prices.ts";
import { rebalance } from "./rebalance.ts";
import { UNLIMITED } from "./terms.ts";

export type Operation =
  | { kind: "consume" | "record" | "refund"; amount: number }
  | { kind: "hold"; amount: number; holdId: string; expiresAt: number; holder: string }
  | { kind: "settle"; amount: number; holdId: string };

/** What neither the parts nor overage cover is debt. */
function record(draft: Meter, amount: number): void {
  const draws = draw(draft, amount);
  const uncovered = amount - totalDrawn(draws);
  const overage = Math.min(uncovered, overageRoom(draft));
  if (overage > 0 && draft.overage) billAt(draft.period, draft.overage, draft.at);
  count(draft, [...draws, [OVERAGE, overage], [DEBT, uncovered - overage]]);
}

/** So that a job that fails just after a reset still gets its credits back. */
function refundLastPeriod(draft: Meter, amount: number): void {
  if (!draft.refundable) return;
  const [kept, undone] = splitDraws(draft.refundable, totalDrawn(draft.refundable) - amount);
  draft.refundable = kept;
  giveBack(draft, undone);
  // An open hold of that period must not give them back again.
  const last = draft.ended.at(-1);
  if (last) for (const [name, some] of undone) last.draws = withNewestGone(last.draws, name, some);
}

/** Undoes spending in the reverse order. */
function refund(draft: Meter, amount: number): void {
  const { period } = draft;
  const [kept, undone] = splitDraws(period.draws, period.consumed - amount);
  giveBack(draft, undone);
  period.draws = kept;
  period.consumed = totalDrawn(kept);
  for (const hold of holdsOf(draft)) hold.after = Math.min(hold.after, period.consumed);
  refundLastPeriod(draft, amount - totalDrawn(undone));
}

/** A hold that has lapsed has nothing set aside, so all of its amount is recorded. */
function settle(draft: Meter, holdId: string, amount: number): void {
  const hold = draft.holds.find(({ id }) => id === holdId);
  const covered = Math.min(amount, hold?.amount ?? 0);
  const unbacked = hold ? endHold(draft, hold, covered) : 0;
  record(draft, amount - covered + unbacked);
}

/** The thresholds still to be announced in this period, each with the use that reaches it. */
function thresholdsAhead(meter: Meter): { percent: number; use: number }[] {
  const included = includedIn(meter);
  if (included === 0 || included === UNLIMITED) return [];
  const ahead = meter.alerts.filter((percent) => !leadOf(meter).alerted?.includes(percent));
  return ahead.map((percent) => ({ percent, use: Math.ceil((included * percent) / 100) }));
}

/** The period's use, and what had already taken from its allowances: debt, or use before another's anniversary. */
function useOfAllowances(meter: Meter): number {
  const names = meter.allowances.map((allowance) => allowancePart(allowance).name);
  const spent = sum(meter.allowances.map(({ spent }) => spent)) - heldOf(meter, ...names);
  const carried = spent - drawnOn(meter.period.draws, ...names);
  return Math.max(tallyOf(meter).consumed, meter.period.consumed + carried);
}

const addsUse = ({ kind }: Operation): boolean => kind !== "hold" && kind !== "refund";

function markThresholds(draft: Meter): void {
  const lead = leadOf(draft);
  const reached = thresholdsAhead(draft).filter(({ use }) => use <= useOfAllowances(draft));
  if (reached.length) lead.alerted = [...(lead.alerted ?? []), ...reached.map(({ percent }) => percent)];
}

function apply(draft: Meter, operation: Operation): void {
  const { amount } = operation;
  if (operation.kind === "hold") takeHold(draft, { id: operation.holdId, amount, expiresAt: operation.expiresAt });
  else if (operation.kind === "settle") settle(draft, operation.holdId, amount);
  else if (operation.kind === "refund") refund(draft, amount);
  else record(draft, amount);
  redrawGauge(draft);
  rebalance(draft);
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
  return Math.min(UNLIMITED, ...uses.map((use) => use - 1 - useOfAllowances(meter)));
}
