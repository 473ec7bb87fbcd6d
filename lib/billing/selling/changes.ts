// When a plan change applies, and what its preview says.
import type { Product } from "../catalogue/config.ts";
import { own, sum } from "../common/collections.ts";
import type { ChangeTiming } from "../wire/selling.ts";
import { type Charge, listedTerms, type Recurrence, recurrenceText } from "./prices.ts";

/** An item of a subscription, as it is or as it would be. */
export interface PlanItem {
  productKey: string | null;
  charge: Charge;
  quantity: number;
}

const PER_YEAR: Readonly<Record<string, number>> = { day: 365, week: 52, month: 12, year: 1 };

const timesAYear = (recurrence: Recurrence | null): number =>
  recurrence ? (own(PER_YEAR, recurrence.interval) ?? 1) / recurrence.count : 1;

/** Above zero if `to` costs more. Plans are compared at one interval, so that a yearly discount makes no downgrade. */
function costDifference(from: PlanItem, to: PlanItem, product: Product): number {
  const interval = from.charge.recurrence && recurrenceText(from.charge.recurrence);
  const isSameInterval = timesAYear(from.charge.recurrence) === timesAYear(to.charge.recurrence);
  const isOwnPlan = from.productKey === to.productKey;
  if (isOwnPlan && !(isSameInterval && from.charge.amount && to.charge.amount)) return to.quantity - from.quantity;
  // With tiers, Stripe alone knows, and prorates either way.
  if (from.charge.amount === null || to.charge.amount === null) return 1;
  const before = from.charge.amount * from.quantity;
  const listed = isSameInterval ? undefined : listedTerms(product).find((terms) => terms.interval === interval);
  if (listed?.amount !== undefined) return listed.amount * to.quantity - before;
  return (
    to.charge.amount * to.quantity * timesAYear(to.charge.recurrence) - before * timesAYear(from.charge.recurrence)
  );
}

/** What costs less waits for the end of the period that was paid for. So does a shorter interval of the same. */
export function timingOf(from: PlanItem, to: PlanItem, product: Product): ChangeTiming {
  const difference = costDifference(from, to, product);
  if (difference !== 0) return difference > 0 ? "now" : "period_end";
  return timesAYear(to.charge.recurrence) > timesAYear(from.charge.recurrence) ? "period_end" : "now";
}

/** Whether the change, made now, can leave the customer with a credit. */
export const mayCredit = (from: PlanItem, to: PlanItem, product: Product): boolean =>
  timingOf(from, to, product) === "period_end" || timesAYear(to.charge.recurrence) > timesAYear(from.charge.recurrence);

/** Times are Stripe's, in seconds. */
export interface BilledLine {
  amount: number;
  start: number;
  end: number;
}

export interface BilledInvoice {
  /** With tax and discounts, before the customer's balance. */
  total: number;
  lines: readonly BilledLine[];
}

/** A part of the lines' amounts, with its share of the invoice's tax and discounts. */
export function withTaxAndDiscounts({ total, lines }: BilledInvoice, part: number): number {
  const subtotal = sum(lines.map(({ amount }) => amount));
  return subtotal === 0 ? 0 : (total * part) / subtotal;
}

export interface DueNow {
  amountDue: number;
  credit: number;
  /** When the subscription next renews. A new interval moves that. */
  renewsAt: number;
}

/** When a change bills nothing, as in a trial, Stripe previews the next renewal. Its lines are not due now. */
export function dueNow(preview: BilledInvoice & { amountDue: number }, periodEnd: number): DueNow {
  const due = preview.lines.filter(({ start }) => start < periodEnd);
  const isWhole = due.length === preview.lines.length;
  const total = isWhole
    ? preview.total
    : Math.round(withTaxAndDiscounts(preview, sum(due.map(({ amount }) => amount))));
  const charged = due.filter(({ amount, start, end }) => amount > 0 && end > start);
  return {
    amountDue: isWhole ? preview.amountDue : Math.max(0, total),
    credit: Math.max(0, -total),
    renewsAt: charged.length ? Math.max(...charged.map(({ end }) => end)) : periodEnd,
  };
}
