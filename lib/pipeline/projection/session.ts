// A Checkout Session that created no subscription: a purchase, or only evidence of whose its payer is.

import { isDeepStrictEqual } from "node:util";
import { withGrants } from "../../billing/access/access.ts";
import { anonymous } from "../../billing/events/anonymous.ts";
import type { FactOf, SessionState } from "../../billing/facts/facts.ts";
import { latest, mapStates } from "../../billing/facts/history.ts";
import { isMatched, matchOrder, type Order } from "../../billing/purchases/order.ts";
import { namedOwner, type Placement } from "../../billing/customers/ownership.ts";
import { NO_RETURNS } from "../../billing/payments/payment.ts";
import {
  completionChanges,
  fullGrants,
  heldGrants,
  inCatalogueOrder,
  mergeSession,
  purchaseSnapshot,
  type SessionFacts,
} from "../../billing/purchases/purchase.ts";
import { inheritErasure } from "./erasure.ts";
import { refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { payments, type SessionRecord, sessions } from "../records/records.ts";
import { setConcerns } from "./concerns.ts";
import { changeHoldings, place } from "./customer.ts";
import { refreshDisputes } from "./dispute.ts";
import { moveSpentCredits } from "../../features/usage/moved-credits.ts";
import { findPlacement } from "./payer.ts";
import type { Unit } from "../../engine/commit.ts";

export async function applySession(
  unit: Unit,
  { id, observation }: FactOf<"session">,
  isBackfill: boolean,
): Promise<void> {
  const record = await unit.open(sessions, id);
  record.facts = mergeSession(record.facts, observation, isBackfill);
  // A Stripe key may have been stored since the last lookup, so a new or replayed event earns another.
  if (record.lookup?.finished) record.lookup = null;
  await refreshSession(unit, id);
}

/** Null while line items are on their way that could change the answer. */
function settleOrder(unit: Unit, id: string, record: SessionRecord, state: SessionState): Order | null {
  const { catalogue } = unit;
  const order = matchOrder(catalogue, state, record.lineItems, record.order);
  if (record.order && isMatched(record.order)) return order;
  const isUnclear = (order.doubtful || !isMatched(order)) && record.lineItems === null;
  if (isUnclear) {
    if (!record.lookup || (record.lookup.finished && record.lookup.revision !== catalogue.revision)) {
      record.lookup = { revision: catalogue.revision, finished: false };
      unit.spawn({ kind: "fetchLineItems", sessionId: id, tries: 0 });
    }
    if (!record.lookup.finished) return null;
  }
  return inCatalogueOrder(catalogue, order);
}

async function refreshPurchase(
  unit: Unit,
  id: string,
  record: SessionRecord,
  facts: SessionFacts,
  order: Order,
  placement: Placement,
): Promise<void> {
  const { paymentId } = latest(facts.history);
  const { customerId } = placement;
  const previous = record.snapshot;
  const payment = paymentId ? await unit.open(payments, paymentId) : null;
  const returns = payment ?? NO_RETURNS;

  const [before, held] = [record.held, heldGrants(facts, order, returns)];
  if (previous && previous.customerId !== customerId) {
    await moveSpentCredits(unit, record, previous.customerId, customerId);
    await changeHoldings(unit, previous.customerId, (holdings) => withGrants(holdings, before, []));
    await changeHoldings(unit, customerId, (holdings) => withGrants(holdings, [], held));
  } else {
    await changeHoldings(unit, customerId, (holdings) => withGrants(holdings, before, held));
  }

  const purchase = purchaseSnapshot(id, facts, order, returns, customerId);
  Object.assign(record, { order, held, snapshot: purchase });
  if (facts.paidAt !== null && !facts.backfilled && !record.completionSent) {
    record.completionSent = true;
    for (const change of completionChanges(purchase, fullGrants(facts, order))) unit.emit(change, record);
  } else if (!isDeepStrictEqual(purchase, previous)) {
    unit.emit({ type: "purchase.updated", data: { purchase } }, record);
  }
  if (payment) {
    payment.sessionId = id;
    await inheritErasure(unit, payment, customerId);
    await refreshDisputes(unit, payment);
  }

  const isPaid = purchase.status === "completed" || purchase.status === "partially_refunded";
  const unknownPrices = order.lines.flatMap((line) => (line.productKey === null ? line.price.id : []));
  setConcerns(unit, record, id, customerId, {
    unknown_product: isPaid && (unknownPrices.join(", ") || !isMatched(order)),
    amount_mismatch: isPaid && order.doubtful,
    no_app_id: isPaid && placement.basis === "stripe",
  });
}

export async function refreshSession(unit: Unit, id: string): Promise<void> {
  const ref = refOf("session", id);
  const record = await unit.open(sessions, id);
  if (!record.facts) return;
  if (record.erased) {
    const history = mapStates(record.facts.history, (state) => anonymous(unit.catalogue.identity, state));
    record.facts = { ...record.facts, history };
  }
  const { facts } = record;
  const state = latest(facts.history);
  const { created, payerId, contact, isPurchase } = state;
  const named = namedOwner(unit.catalogue.identity, [state.metadata], state.clientReferenceId);
  const placement = await findPlacement(unit, ref, record, { objectId: id, created, payerId, contact }, named);
  if (await inheritErasure(unit, record, placement.customerId)) return refreshSession(unit, id);
  if (!isPurchase) return place(unit, LISTS.otherSessions, ref, record, named && placement);

  // `purchase.completed` is sent once and with its full grants, so a first snapshot waits for the line items.
  const order = settleOrder(unit, id, record, state) ?? record.order;
  await place(unit, LISTS.purchases, ref, record, placement);
  if (order) await refreshPurchase(unit, id, record, facts, order, placement);
}
