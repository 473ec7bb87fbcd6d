// What must hold once a run has come to rest.
import { groupBy } from "../../../lib/billing/common/collections.ts";
import { outcomeKey } from "../../../lib/engine/ledger.ts";
import { FEED_SORT_KEY } from "../../../lib/engine/store/store.ts";
import { type Delivery, deliveryKey } from "../../../lib/pipeline/delivery/deliveries.ts";
import { receivers } from "../../../lib/pipeline/delivery/receivers.ts";
import type { Spent } from "../callers.ts";
import { USERS } from "../history.ts";
import type { Endpoint } from "../receivers.ts";
import type { Truth } from "./truth.ts";
import { type State, stripeIdOf } from "./views.ts";
import { snapshotOf, type Witness } from "./witness.ts";

export const ONCE = "1: stored, with its effects once";
export const SAME_STATE = "2: the same state";
export const REACHES = "3: every change reaches each receiver";
export const SHOWN = "4: what is not understood is shown";

const FREE_ACCESS = { sso: false, exports: false, seats: 1, calls: 100 };

const cutTo = (actual: object | undefined, expected: object) =>
  actual && Object.fromEntries(Object.keys(expected).map((field) => [field, actual[field]]));

export function checkLedger(witness: Witness, { history }: Truth) {
  const { store } = witness.cloud;
  const entryIds = store.items().flatMap(({ sk, data }) => (sk === FEED_SORT_KEY ? data.id : []));
  for (const id of new Set([...history.stripe.events.map((event) => event.id), ...entryIds])) {
    const { status, error } = store.item(outcomeKey(id))?.data ?? {};
    witness.expect(ONCE, `${id} (${error})`, status, history.oddEvents.get(id) ?? "completed");
  }
}

export function checkOneTimeEvents(witness: Witness, truth: Truth) {
  const { events } = witness;
  for (const { object, isPaid, productKey, quantity } of truth.history.purchases) {
    const completions = events.filter(
      ({ type, data }) => type === "purchase.completed" && stripeIdOf(data.purchase) === object.id,
    );
    witness.expect(ONCE, `purchase.completed for ${object.id}`, completions.length, Number(isPaid));
    if (productKey !== "credits-1000") continue;
    const grant = { entitlementKey: "api-calls", grantType: "meter_credit", amount: 1000 * quantity };
    for (const { data } of completions) witness.expect(ONCE, `grants of ${object.id}`, data.grants, [grant]);
  }
  const stripeIds = new Map(events.flatMap((event) => snapshotOf(event) ?? []).map((one) => [one.id, stripeIdOf(one)]));
  const notices = events.flatMap(({ data }) => data.notice ?? []);
  const sent = groupBy(notices, (one) => `${one.kind} ${stripeIds.get(one.invoiceId ?? one.subscriptionId)}`);
  for (const [kind, id, least, most] of truth.notices()) {
    const count = sent.get(`${kind} ${id}`)?.length ?? 0;
    if (count < least || count > most) witness.violate(ONCE, `${count} ${kind} for ${id}, not ${least} to ${most}`);
  }
  witness.expect(ONCE, "distinct notice ids", new Set(notices.map(({ id }) => id)).size, notices.length);
}

export function checkUsage(witness: Witness, state: State, spent: Map<string, Spent>) {
  for (const [id, { meter }] of state.customers) {
    const { least = 0, most = 0 } = spent.get(id) ?? {};
    if (meter.consumed < least || meter.consumed > most || meter.overage > 0) {
      witness.violate(ONCE, `${id} spent ${least} to ${most}, but has ${JSON.stringify(meter)}`);
    }
    const told = witness.events.findLast(({ type, data }) => type === "usage.updated" && data.customerId === id);
    witness.expect(REACHES, `usage of ${id}`, told?.data.balance.consumed ?? 0, meter.consumed);
  }
}

export function checkState(witness: Witness, truth: Truth, state: State, reference: State) {
  const shown = [...state.customers.values()].flatMap(({ objects }) => objects);
  for (const [id, expected] of truth.objects) {
    const listed = shown.filter((snapshot) => stripeIdOf(snapshot) === id).map((one) => cutTo(one, expected));
    if (!id.startsWith("dp_")) witness.expect(SAME_STATE, id, listed, [expected]);
  }
  for (const [id, { customer, access, objects }] of state.customers) {
    const inOrder = reference.customers.get(id);
    witness.expect(SAME_STATE, `access of ${id}`, access, truth.accessOf(id));
    witness.expect(SAME_STATE, `objects of ${id}`, objects, inOrder.objects);
    // A Stripe id stands in for an app id only in some orders of arrival.
    if (!USERS.includes(id) && !objects.length) continue;
    const timeless = { createdAt: null, updatedAt: null };
    witness.expect(SAME_STATE, id, { ...customer, ...timeless }, { ...inOrder.customer, ...timeless });
  }
  witness.expect(SHOWN, "attention", state.attention, reference.attention);
  for (const trouble of truth.troubles()) if (!state.attention.includes(trouble)) witness.violate(SHOWN, trouble);
}

/** Gives the deliveries that stand as failed. */
export function checkDeliveries(witness: Witness, endpoints: Endpoint[]) {
  const { store } = witness.cloud;
  const failed: (Delivery & { address: string })[] = [];
  for (const { address, events: filter, owedFrom, owedSince } of endpoints) {
    const enrolled = store.item(receivers.key)?.data.filter((receiver) => receiver.address === address) ?? [];
    witness.expect(REACHES, `receivers at ${address}`, enrolled.length, 1);
    for (const [place, { id, type, data }] of witness.events.entries()) {
      const name = `${address} ${id}`;
      const made = witness.attempts.get(name) ?? [];
      const delivery = (store.item(deliveryKey(enrolled[0]?.id, id))?.data ?? {}) as Delivery;
      const { status, attempts = [], tries } = delivery;
      const isSubscribed = filter === "*" || filter.includes(type);
      if (!isSubscribed && made.length) witness.violate("only what was subscribed to", name);
      // This is also the one way in which a mail can be doubled.
      const unexcused = made.filter(({ finished, hasRival }) => finished && !hasRival);
      if (unexcused.length > attempts.length) witness.violate("no extra attempt", name);
      if (status === "failed") failed.push({ ...delivery, address });
      const hasEnded =
        (status === "delivered" && witness.accepted.has(name)) ||
        (status === "failed" && tries === 5) ||
        (status === "skipped" && data.notice?.kind === "dunning");
      const isOwed = isSubscribed && place >= owedFrom && witness.begunAt.get(id) >= owedSince;
      if ((isOwed || status) && !hasEnded) witness.violate(REACHES, `${name} is ${status ?? "missing"}`);
    }
  }
  return failed;
}

/** An app that keeps the last write for each object, and reads access again when it is told to, ends up right. */
export function checkAppCopy(witness: Witness, truth: Truth, state: State, { address }: Endpoint) {
  const heard = witness.events.filter(({ id }) => witness.accepted.has(`${address} ${id}`));
  const snapshots = heard
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt))
    .flatMap((one) => snapshotOf(one) ?? []);
  const copy = new Map(snapshots.map((snapshot) => [stripeIdOf(snapshot) ?? `customer ${snapshot.id}`, snapshot]));
  for (const [id, expected] of truth.objects) witness.expect(REACHES, id, cutTo(copy.get(id), expected), expected);
  for (const [id, { customer, access, objects }] of state.customers) {
    witness.expect(REACHES, `cached access of ${id}`, witness.cachedAccess.get(id) ?? FREE_ACCESS, access);
    witness.expect(REACHES, `copy of ${id}`, copy.get(`customer ${id}`)?.updatedAt ?? null, customer.updatedAt);
    for (const snapshot of objects) witness.expect(REACHES, "copy", copy.get(stripeIdOf(snapshot)), snapshot);
  }
}
