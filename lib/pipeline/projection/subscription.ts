import { isDeepStrictEqual } from "node:util";
import { type HeldSubscription, withSubscription } from "../../billing/access/holdings.ts";
import { leadingProductKey } from "../../billing/catalogue/catalogue.ts";
import { namedOwner } from "../../billing/customers/ownership.ts";
import { anonymous } from "../../billing/events/anonymous.ts";
import type { FactOf } from "../../billing/facts/facts.ts";
import { isDecided, latest, latestAt, mapStates, observe } from "../../billing/facts/history.ts";
import { dueNotice, noteEvidence } from "../../billing/subscriptions/notices.ts";
import {
  isGranting,
  isKnownStatus,
  subscriptionChanges,
  subscriptionSnapshot,
} from "../../billing/subscriptions/subscription.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { subscriptions } from "../records/records.ts";
import { setConcerns } from "./concerns.ts";
import { place } from "./customer.ts";
import { inheritErasure } from "./erasure.ts";
import { refreshFollowers } from "./follow.ts";
import { changeHoldings } from "./holdings.ts";
import { findPlacement } from "./payer.ts";
import { learnPrice, productOfPrice } from "./price.ts";
import { wasOvertaken } from "./quiet.ts";

export async function applySubscription(commit: Commit, { id, observation }: FactOf<"subscription">): Promise<void> {
  const record = await commit.open(subscriptions, id);
  const isOvertaken = wasOvertaken(record, observation);
  if (isOvertaken) record.notices = { ...record.notices, dunned: {}, cancellationNoticed: false };
  record.notices = noteEvidence(record.notices, observation, record.snapshot?.stripeStatus);
  record.history = observe(record.history, observation);
  for (const { price } of observation.state.items) await learnPrice(commit, price, observation.at);
  await refreshSubscription(commit, id, isOvertaken);
}

/** The session that created a subscription is only evidence of whose it is. */
export async function applyCheckout(commit: Commit, id: string, { observation }: FactOf<"session">): Promise<void> {
  const record = await commit.open(subscriptions, id);
  record.checkout = observe(record.checkout, observation);
  await refreshSubscription(commit, id);
}

export async function refreshSubscription(commit: Commit, id: string, isNews = false): Promise<void> {
  const { catalogue } = commit;
  const ref = refOf("subscription", id);
  const record = await commit.open(subscriptions, id);
  if (record.erased) {
    record.history &&= mapStates(record.history, (state) => anonymous(catalogue.identity, state));
    record.checkout &&= mapStates(record.checkout, (state) => anonymous(catalogue.identity, state));
  }
  const { history, snapshot: previous } = record;
  const state = history && latest(history);
  const checkout = record.checkout && latest(record.checkout);
  const known = state ?? checkout;
  if (!known) return;

  const named = namedOwner(catalogue.identity, [state?.metadata, checkout?.metadata], checkout?.clientReferenceId);
  const object = { objectId: id, created: known.created, payerId: known.payerId, contact: checkout?.contact ?? null };
  // A session is opened before the subscription that it creates.
  const namedAt = Math.min(known.created, checkout?.created ?? known.created);
  const placement = await findPlacement(commit, ref, record, object, named, namedAt);
  if (await inheritErasure(commit, record, placement.customerId)) return refreshSubscription(commit, id, isNews);
  await place(commit, LISTS.subscriptions, ref, record, placement);
  if (!history || !state) return;

  const items: HeldSubscription["items"] = [];
  const unknownPrices: string[] = [];
  for (const { price, quantity } of state.items) {
    const productKey = await productOfPrice(commit, price, latestAt(history), ref);
    if (productKey) items.push({ productKey, quantity });
    else unknownPrices.push(price.id);
  }

  const { customerId } = placement;
  const grants = isGranting(state.status);
  const held = grants ? { id, created: state.created, anchor: state.anchor, items } : null;
  await changeHoldings(commit, customerId, (holdings) => withSubscription(holdings, id, held));
  if (!previous) refreshFollowers(commit, ref, record);
  if (previous && previous.customerId !== customerId) {
    await changeHoldings(commit, previous.customerId, (holdings) => withSubscription(holdings, id, null));
    commit.spawn({
      kind: "refreshList",
      pk: refOf("customer", previous.customerId),
      prefix: LISTS.invoices,
      parent: ref,
    });
  }

  const productKeys = items.map(({ productKey }) => productKey);
  const snapshot = subscriptionSnapshot(id, state, customerId, leadingProductKey(catalogue, productKeys));
  record.snapshot = snapshot;
  if (isNews || !isDeepStrictEqual(snapshot, previous))
    for (const change of subscriptionChanges(snapshot)) commit.emit(change, ref);

  // The log is kept even while notices are off, so that turning them on sends none about the past.
  const [notice, log] = dueNotice(record.notices, snapshot, latestAt(history)) ?? [null, record.notices];
  record.notices = log;
  if (notice && catalogue.notices) commit.emit({ type: "notice.created", data: { notice } }, ref);

  setConcerns(commit, record, id, customerId, {
    unknown_price: snapshot.status !== "canceled" && unknownPrices.join(", "),
    no_app_id: grants && placement.basis === "stripe",
    unknown_status: !isKnownStatus(state.status) && state.status,
    partial_items: grants && state.hasMoreItems === true,
    undecided: !isDecided(history),
  });
}
