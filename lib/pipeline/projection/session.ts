// A Checkout Session that created no subscription: a purchase, or only evidence of whose its payer is.

import { isDeepStrictEqual } from "node:util";
import { withGrants } from "../../billing/access/holdings.ts";
import { namedOwner, type Placement } from "../../billing/customers/ownership.ts";
import { anonymous } from "../../billing/events/anonymous.ts";
import type { FactOf, SessionState } from "../../billing/facts/facts.ts";
import { latest, mapStates } from "../../billing/facts/history.ts";
import { NO_RETURNS } from "../../billing/payments/payment.ts";
import { isMatched, matchOrder, type Order } from "../../billing/purchases/order.ts";
import {
  completionChanges,
  fullGrants,
  heldGrants,
  inCatalogueOrder,
  mergeSession,
  purchaseSnapshot,
  type SessionFacts,
} from "../../billing/purchases/purchase.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { payments, type SessionRecord, sessions } from "../records/records.ts";
import { setConcerns } from "./concerns.ts";
import { place } from "./customer.ts";
import { refreshDisputes } from "./dispute.ts";
import { inheritErasure } from "./erasure.ts";
import { changeHoldings } from "./holdings.ts";
import { findPlacement } from "./payer.ts";

export async function applySession(
  commit: Commit,
  { id, observation }: FactOf<"session">,
  isBackfill: boolean,
): Promise<void> {
  const record = await commit.open(sessions, id);
  record.facts = mergeSession(record.facts, observation, isBackfill);
  // A Stripe key may have been stored since the last lookup, so a new or replayed event earns another.
  if (record.lookup?.finished) record.lookup = null;
  await refreshSession(commit, id);
}

/** Null while line items are on their way that could change the answer. */
function settleOrder(commit: Commit, id: string, record: SessionRecord, state: SessionState): Order | null {
  const { catalogue } = commit;
  const order = matchOrder(catalogue, state, record.lineItems, record.order);
  if (record.order && isMatched(record.order)) return order;
  const isUnclear = (order.doubtful || !isMatched(order)) && record.lineItems === null;
  if (isUnclear) {
    if (!record.lookup || (record.lookup.finished && record.lookup.revision !== catalogue.revision)) {
      record.lookup = { revision: catalogue.revision, finished: false };
      commit.spawn({ kind: "fetchLineItems", sessionId: id, tries: 0 });
    }
    if (!record.lookup.finished) return null;
  }
  return inCatalogueOrder(catalogue, order);
}

async function refreshPurchase(
  commit: Commit,
  id: string,
  record: SessionRecord,
  facts: SessionFacts,
  order: Order,
  placement: Placement,
): Promise<void> {
  const { paymentId } = latest(facts.history);
  const { customerId } = placement;
  const previous = record.snapshot;
  const payment = paymentId ? await commit.open(payments, paymentId) : null;
  const returns = payment ?? NO_RETURNS;

  const [before, held] = [record.held, heldGrants(facts, order, returns)];
  if (previous && previous.customerId !== customerId) {
    await changeHoldings(commit, previous.customerId, (holdings) => withGrants(holdings, before, []));
    await changeHoldings(commit, customerId, (holdings) => withGrants(holdings, [], held));
  } else {
    await changeHoldings(commit, customerId, (holdings) => withGrants(holdings, before, held));
  }

  const purchase = purchaseSnapshot(id, facts, order, returns, customerId);
  Object.assign(record, { order, held, snapshot: purchase });
  if (facts.paidAt !== null && !facts.backfilled && !record.completionSent) {
    record.completionSent = true;
    for (const change of completionChanges(purchase, fullGrants(facts, order)))
      commit.emit(change, refOf("session", id));
  } else if (!isDeepStrictEqual(purchase, previous)) {
    commit.emit({ type: "purchase.updated", data: { purchase } }, refOf("session", id));
  }
  if (payment) {
    payment.sessionId = id;
    await inheritErasure(commit, payment, customerId);
    await refreshDisputes(commit, payment);
  }

  const isPaid = purchase.status === "completed" || purchase.status === "partially_refunded";
  const unknownPrices = order.lines.flatMap((line) => (line.productKey === null ? line.price.id : []));
  setConcerns(commit, record, id, customerId, {
    unknown_product: isPaid && (unknownPrices.join(", ") || !isMatched(order)),
    amount_mismatch: isPaid && order.doubtful,
    no_app_id: isPaid && placement.basis === "stripe",
  });
}

export async function refreshSession(commit: Commit, id: string): Promise<void> {
  const ref = refOf("session", id);
  const record = await commit.open(sessions, id);
  if (!record.facts) return;
  if (record.erased) {
    const history = mapStates(record.facts.history, (state) => anonymous(commit.catalogue.identity, state));
    record.facts = { ...record.facts, history };
  }
  const { facts } = record;
  const state = latest(facts.history);
  const { created, payerId, contact, isPurchase } = state;
  const named = namedOwner(commit.catalogue.identity, [state.metadata], state.clientReferenceId);
  const placement = await findPlacement(commit, ref, record, { objectId: id, created, payerId, contact }, named);
  if (await inheritErasure(commit, record, placement.customerId)) return refreshSession(commit, id);
  if (!isPurchase) return place(commit, LISTS.otherSessions, ref, record, named && placement);

  // `purchase.completed` is sent once and with its full grants, so a first snapshot waits for the line items.
  const order = settleOrder(commit, id, record, state) ?? record.order;
  await place(commit, LISTS.purchases, ref, record, placement);
  if (order) await refreshPurchase(commit, id, record, facts, order, placement);
}
