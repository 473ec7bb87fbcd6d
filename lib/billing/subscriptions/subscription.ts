// Decides all that follows from a subscription's facts: its snapshot, what it grants, its events and what needs a person.
import type { HeldSubscription } from "../access/holdings.ts";
import type { Findings } from "../attention/concerns.ts";
import { type Catalogue, leadingProductKey, UNKNOWN_PRODUCT } from "../catalogue/catalogue.ts";
import { localId } from "../common/digest.ts";
import { hasChanged, withNewFields } from "../common/snapshots.ts";
import { DAY_MS, isoFromSeconds, SECOND_MS } from "../common/time.ts";
import type { LineItem, SubscriptionState } from "../facts/facts.ts";
import { type History, isDecided, latest, latestAt } from "../facts/history.ts";
import type { ScheduledChange } from "../wire/selling.ts";
import type { Change, Metadata, SubscriptionSnapshot } from "../wire/wire.ts";
import { type InvoiceEvidence, unpaidWriteOff } from "./invoice-evidence.ts";
import { pastDueSince, type Spells } from "./spells.ts";
import { cancelsAt, hasEnded, isGranting, isKnownStatus, statusOf, trialEndOf } from "./status.ts";
import { nextSuspensionAt, type Suspension, suspendedAt, suspensionsOf } from "./suspension.ts";

/** A change that billhook has asked a Stripe schedule to make. */
export type PendingChange = ScheduledChange & { scheduleId: string };

export interface SubscriptionFacts {
  /** Stripe's id. */
  id: string;
  customerId: string;
  history: History<SubscriptionState>;
  spells: Spells;
  invoices: InvoiceEvidence;
  /** For each of its items, the product that it matches. */
  productKeys: (string | null)[];
  checkoutMetadata: Metadata;
  scheduledChange: PendingChange | null;
}

export interface SubscriptionDecision {
  snapshot: SubscriptionSnapshot;
  /** Null while it grants nothing. */
  held: HeldSubscription | null;
  suspensions: Suspension[];
  /** When time alone next changes it. */
  timerAt: number | null;
  findings: Findings;
}

/** Format 1 did not keep an item's interval, so the length of the period stands in. */
function intervalOf({ interval }: LineItem, { periodStart, periodEnd, status }: SubscriptionState): string | null {
  if (interval) return interval;
  if (periodStart === null || periodEnd === null || status === "trialing") return null;
  const days = ((periodEnd - periodStart) * SECOND_MS) / DAY_MS;
  if (days >= 365 && days <= 366) return "year";
  return days >= 28 && days <= 31 ? "month" : null;
}

function changeAhead({ scheduledChange }: SubscriptionFacts, state: SubscriptionState): ScheduledChange | null {
  if (!scheduledChange || hasEnded(state.status)) return null;
  const { scheduleId, ...change } = scheduledChange;
  const isMade = Date.parse(change.effectiveAt) <= (state.periodStart ?? 0) * SECOND_MS;
  return state.scheduleId === scheduleId && !isMade ? change : null;
}

/** Some accounts keep every plan on a subscription, and set the unused ones to a quantity of 0. */
function billedProductKeys({ productKeys }: SubscriptionFacts, { items }: SubscriptionState): (string | null)[] {
  if (items.every(({ billsNothing }) => billsNothing)) return productKeys;
  return productKeys.map((productKey, n) => (items[n]?.billsNothing ? null : productKey));
}

function snapshotOf(
  catalogue: Catalogue,
  facts: SubscriptionFacts,
  state: SubscriptionState,
  suspended: SubscriptionSnapshot["suspended"],
): SubscriptionSnapshot {
  const { cancelAt, periodEnd } = state;
  return {
    id: localId("sub", facts.id),
    customerId: facts.customerId,
    stripeSubscriptionId: facts.id,
    planKey: leadingProductKey(catalogue, billedProductKeys(facts, state)),
    status: statusOf(state.status),
    stripeStatus: state.status,
    currentPeriodStart: isoFromSeconds(state.periodStart),
    currentPeriodEnd: isoFromSeconds(periodEnd),
    cancelAtPeriodEnd: state.cancelAtPeriodEnd || (cancelAt !== null && periodEnd !== null && cancelAt <= periodEnd),
    cancelsAt: isoFromSeconds(cancelsAt(state)),
    metadata: state.metadata,
    items: state.items.map((item, n) => ({
      productKey: facts.productKeys[n] ?? UNKNOWN_PRODUCT,
      stripePriceId: item.price.id,
      quantity: item.quantity,
      interval: intervalOf(item, state),
    })),
    trialEnd: isoFromSeconds(trialEndOf(state)),
    pastDueSince: isoFromSeconds(pastDueSince(facts.spells, state)),
    collectionPaused: state.collectionPaused ?? false,
    suspended,
    checkoutMetadata: facts.checkoutMetadata,
    scheduledChange: changeAhead(facts, state),
  };
}

function heldOf(facts: SubscriptionFacts, state: SubscriptionState, suspendsAt: number | null): HeldSubscription {
  const { id } = facts;
  const productKeys = billedProductKeys(facts, state);
  const items = state.items.flatMap(({ quantity, interval, intervalCount }, n): HeldSubscription["items"] => {
    const productKey = productKeys[n];
    if (!productKey) return [];
    return [
      {
        productKey,
        quantity,
        ...(interval && { interval: intervalCount ? `${intervalCount} ${interval}` : interval }),
      },
    ];
  });
  const { created, anchor, periodStart, periodEnd, status, onTestClock } = state;
  const held = { id, created, anchor, items, periodStart, periodEnd, isTrial: status === "trialing", suspendsAt };
  return onTestClock ? { ...held, onTestClock } : held;
}

function findingsOf(facts: SubscriptionFacts, state: SubscriptionState, snapshot: SubscriptionSnapshot): Findings {
  const { latestPaid } = facts.invoices;
  const isOver = hasEnded(state.status);
  const grants = isGranting(state.status) && !snapshot.suspended;
  const unknownPrices = state.items.filter((_, n) => !facts.productKeys[n]).map(({ price }) => price.id);
  const endedAt = state.endedAt ?? latestAt(facts.history);
  const isPaidLate = latestPaid?.isRenewal && latestPaid.paidAt > endedAt && !latestPaid.isRefunded;
  return {
    unknown_price: !isOver && unknownPrices.join(", "),
    unknown_status: !isKnownStatus(state.status) && state.status,
    partial_items: grants && state.hasMoreItems === true,
    undecided: !isDecided(facts.history),
    subscription_suspended: snapshot.suspended ?? false,
    invoice_refunded: grants && latestPaid?.isRefunded === true && latestPaid.id,
    invoice_written_off:
      grants && state.status === "active" && !snapshot.collectionPaused && (unpaidWriteOff(facts.invoices) ?? false),
    invoice_charged_back: grants && (facts.invoices.chargedBack?.join(", ") ?? false),
    collection_paused: grants && snapshot.collectionPaused,
    paid_after_end: isOver && isPaidLate === true && latestPaid.id,
  };
}

export function decideSubscription(catalogue: Catalogue, facts: SubscriptionFacts, now: number): SubscriptionDecision {
  const state = latest(facts.history);
  const suspensions = suspensionsOf(catalogue.access, state, facts.spells, facts.invoices);
  const snapshot = snapshotOf(catalogue, facts, state, suspendedAt(suspensions, now));
  const timerAt = nextSuspensionAt(suspensions, now);
  const grants = isGranting(state.status) && !snapshot.suspended;
  const held = grants ? heldOf(facts, state, timerAt) : null;
  return { snapshot, held, suspensions, timerAt, findings: findingsOf(facts, state, snapshot) };
}

/** The events for a subscription, given the snapshot that was stored before. */
export function subscriptionChanges(stored: SubscriptionSnapshot | null, subscription: SubscriptionSnapshot): Change[] {
  // One from format 1 was neither suspended nor known to be paused.
  const unsuspended = { ...subscription, suspended: null, collectionPaused: false };
  const previous = stored && withNewFields(stored, unsuspended);
  if (!hasChanged(previous, subscription)) return [];
  const { id: subscriptionId, customerId, planKey: productKey, status } = subscription;
  const changes: Change[] = [{ type: "subscription.updated", data: { subscription, previous } }];
  if (productKey !== UNKNOWN_PRODUCT && status !== "canceled") {
    changes.push({
      type: "entitlements.updated",
      data: { customerId, reason: "subscription.updated", subscriptionId, productKey },
    });
  }
  return changes;
}
