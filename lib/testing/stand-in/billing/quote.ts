// What a change to a subscription would do and cost. An update, a preview and a schedule's phase all start here.
import type Stripe from "stripe";
import { invalid } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { recurrenceOf } from "./catalogue.ts";
import {
  amountOf,
  changedItems,
  costFrom,
  creditFrom,
  type ItemChange,
  itemList,
  periodEndOf,
  periodStartOf,
  prorationFrom,
  startedAt,
} from "./items.ts";
import type { Billable } from "./lines.ts";
import { isSameRecurrence } from "./periods.ts";

type Item = Stripe.SubscriptionItem;

export interface ChangeRequest {
  items?: ItemChange[];
  billing_cycle_anchor?: { type: string };
  proration_behavior?: string;
  proration_date?: number;
  trial_end?: number | "now";
}

export interface Quote {
  changes: Partial<Stripe.Subscription>;
  /** Prorations, and then the new periods if the billing cycle starts again. */
  billables: Billable[];
  /** Otherwise the prorations wait for the next invoice. */
  isInvoicedNow: boolean;
}

const hasSameTerms = (a: Item, b: Item): boolean =>
  a.id === b.id && a.price.id === b.price.id && a.quantity === b.quantity;

const hasSameInterval = (a: Item, b: Item): boolean => isSameRecurrence(recurrenceOf(a.price), recurrenceOf(b.price));

/** Classic billing starts a new cycle for another interval, or on leaving a free plan. Flexible billing never does. */
export function restartsCycle(subscription: Stripe.Subscription, items: Item[]): boolean {
  if (subscription.billing_mode?.type === "flexible" || subscription.status === "trialing") return false;
  const held = subscription.items.data;
  const leavesFreePlan = !held.some(amountOf) && items.some(amountOf);
  return leavesFreePlan || items.some((item) => !held.some((other) => hasSameInterval(item, other)));
}

function trialChanges(subscription: Stripe.Subscription, request: ChangeRequest, now: number): Quote["changes"] {
  const isTrialing = subscription.status === "trialing";
  const { trial_end } = request;
  if (trial_end === undefined || trial_end === subscription.trial_end) return {};
  if (trial_end === "now") return isTrialing ? { status: "active", trial_end: now, billing_cycle_anchor: now } : {};
  if (trial_end <= now) throw invalid("Invalid timestamp: must be in the future.", { param: "trial_end" });
  const trial_start = isTrialing ? subscription.trial_start : now;
  return { status: "trialing", trial_start, trial_end, billing_cycle_anchor: trial_end };
}

export function quote(state: State, subscription: Stripe.Subscription, request: ChangeRequest): Quote {
  const now = state.timeOf(subscription.customer);
  const { proration_behavior = "create_prorations", proration_date: from = now } = request;
  if (request.proration_date !== undefined && (from < periodStartOf(subscription) || from > periodEndOf(subscription)))
    throw invalid("The proration_date must be within the subscription's current period.", { param: "proration_date" });

  const held = subscription.items.data;
  const wanted = changedItems(state, subscription, request.items ?? []);
  const trial = trialChanges(subscription, request, now);
  const isAnchoredNow = request.billing_cycle_anchor?.type === "now";
  if (isAnchoredNow && (trial.status ?? subscription.status) === "trialing")
    throw invalid("Trial end cannot be after billing_cycle_anchor. Consider ending the trial (trial_end=now).");
  const restarts = trial.status !== undefined || isAnchoredNow || restartsCycle(subscription, wanted);
  const cycle = restarts ? { billing_cycle_anchor: now, ...trial } : {};

  const inPeriod = (item: Item): Item => {
    const keepsPeriod = !restarts && held.some((other) => other.id === item.id && hasSameInterval(item, other));
    return keepsPeriod ? item : startedAt({ ...subscription, ...cycle }, item, now);
  };
  const changes = { ...cycle, items: itemList(subscription.id, wanted.map(inPeriod)) };
  const next = { ...subscription, ...changes };

  const isProrated = proration_behavior !== "none" && subscription.status !== "trialing";
  const dropped = held.filter((item) => restarts || !wanted.some((other) => hasSameTerms(item, other)));
  const added = next.items.data.filter((item) => restarts || !held.some((other) => hasSameTerms(item, other)));
  const credits = isProrated ? dropped.map((item) => creditFrom(state, subscription, item, from)) : [];
  if (restarts) {
    const periods = added.map((item) => costFrom(state, next, item, now));
    return { changes, billables: [...credits, ...periods], isInvoicedNow: true };
  }
  const billables = [...credits, ...(isProrated ? added.map((item) => prorationFrom(state, next, item, from)) : [])];
  return { changes, billables, isInvoicedNow: proration_behavior === "always_invoice" && billables.length > 0 };
}
