// Access follows payment: Stripe's `active` does not mean paid.
import type { AccessRules } from "../catalogue/catalogue.ts";
import { DAY_MS, SECOND_MS, STRIPE_RETRIES_MS } from "../common/time.ts";
import type { SubscriptionState } from "../facts/facts.ts";
import type { SuspensionReason } from "../wire/wire.ts";
import { type InvoiceEvidence, isChargedBack } from "./invoice-evidence.ts";
import { paidUntilPause, pastDueSince, type Spells } from "./spells.ts";
import { cancelsAt, isGranting } from "./status.ts";

export interface Suspension {
  reason: SuspensionReason;
  /** Epoch milliseconds from which it holds. */
  from: number;
}

function forWantOfPayment(invoices: InvoiceEvidence): Suspension[] {
  const { latestPaid, firstFailed, renewedFree } = invoices;
  if (isChargedBack(invoices)) return [{ reason: "chargeback", from: 0 }];
  return firstFailed && !latestPaid && !renewedFree ? [{ reason: "payment_failed", from: 0 }] : [];
}

function byTime({ graceDays, whilePaused }: AccessRules, state: SubscriptionState, spells: Spells): Suspension[] {
  const after = (reason: SuspensionReason, seconds: number | null, laterMs: number): Suspension[] =>
    seconds === null ? [] : [{ reason, from: seconds * SECOND_MS + laterMs }];
  const overdue = after("overdue", pastDueSince(spells, state), graceDays * DAY_MS);
  return [
    // With no grace, it must not wait for our clock to reach Stripe's.
    ...(graceDays === 0 ? overdue.map((suspension) => ({ ...suspension, from: 0 })) : overdue),
    // By then the last event of the cancellation will not come.
    ...after("ended", cancelsAt(state), STRIPE_RETRIES_MS),
    ...(whilePaused ? [] : after("paused", paidUntilPause(spells, state), 0)),
  ];
}

/** Those that hold or are to come, unless Stripe says more. They are in the order in which one outranks another. */
export function suspensionsOf(
  rules: AccessRules,
  state: SubscriptionState,
  spells: Spells,
  invoices: InvoiceEvidence,
): Suspension[] {
  if (!isGranting(state.status)) return [];
  // A test clock's time is not ours.
  return [...forWantOfPayment(invoices), ...(state.onTestClock ? [] : byTime(rules, state, spells))];
}

export const suspendedAt = (suspensions: readonly Suspension[], now: number): SuspensionReason | null =>
  suspensions.find(({ from }) => from <= now)?.reason ?? null;

/** When time alone next changes `suspendedAt`. */
export function nextSuspensionAt(suspensions: readonly Suspension[], now: number): number | null {
  const holding = suspensions.findIndex(({ from }) => from <= now);
  const ahead = holding === -1 ? suspensions : suspensions.slice(0, holding);
  return ahead.length ? Math.min(...ahead.map(({ from }) => from)) : null;
}
