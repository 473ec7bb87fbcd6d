// What must hold of money and access, once a run has come to rest.

import { groupBy } from "../../../lib/billing/common/collections.ts";
import type { DomainEvent } from "../../../lib/billing/wire/wire.ts";
import { USERS } from "../history.ts";
import { ONCE, PAID_FOR, REACHES, SAME_STATE, SHOWN } from "./guarantees.ts";
import { purchaseName, type Truth } from "./truth.ts";
import { type State, stripeIdOf } from "./views.ts";
import { snapshotOf, type Witness } from "./witness.ts";

const FREE_ACCESS = { sso: false, exports: false, seats: 1, calls: 100 };

const cutTo = (actual: object | undefined, expected: object) =>
  actual && Object.fromEntries(Object.keys(expected).map((field) => [field, actual[field]]));

/** The last snapshot of each object, by billhook's id. */
const lastSnapshots = (events: DomainEvent[]) =>
  new Map(events.flatMap((event) => snapshotOf(event) ?? []).map((snapshot) => [snapshot.id, snapshot]));

export function checkOneTimeEvents(witness: Witness, truth: Truth) {
  const { events } = witness;
  const last = lastSnapshots(events);
  const survivor = (id: string) => (last.get(id).mergedInto ? survivor(last.get(id).mergedInto) : last.get(id));
  for (const purchase of truth.history.purchases) {
    const { isPaid, productKey, quantity } = purchase;
    const name = purchaseName(purchase);
    const completions = events.filter(
      ({ type, data }) => type === "purchase.completed" && stripeIdOf(survivor(data.purchase.id)) === name,
    );
    witness.expect(ONCE, `purchase.completed for ${name}`, completions.length, Number(isPaid));
    if (productKey !== "credits-1000") continue;
    const grant = { entitlementKey: "api-calls", grantType: "meter_credit", amount: 1000 * quantity };
    for (const { data } of completions) witness.expect(ONCE, `grants of ${name}`, data.grants, [grant]);
  }
  const notices = events.flatMap(({ data }) => data.notice ?? []);
  const sent = groupBy(notices, (one) => `${one.kind} ${stripeIdOf(last.get(one.invoiceId ?? one.subscriptionId))}`);
  for (const [kind, id, least, most] of truth.notices()) {
    const count = sent.get(`${kind} ${id}`)?.length ?? 0;
    if (count < least || count > most) witness.violate(ONCE, `${count} ${kind} for ${id}, not ${least} to ${most}`);
  }
  witness.expect(ONCE, "distinct notice ids", new Set(notices.map(({ id }) => id)).size, notices.length);
}

export function checkTruth(witness: Witness, truth: Truth, state: State) {
  const shown = [...state.customers.values()].flatMap(({ objects }) => objects);
  for (const [id, expected] of truth.objects) {
    const listed = shown.filter((snapshot) => stripeIdOf(snapshot) === id).map((one) => cutTo(one, expected));
    if (!id.startsWith("dp_")) witness.expect(SAME_STATE, id, listed, [expected]);
  }
  witness.expect(
    PAID_FOR,
    "objects that are not in the history",
    shown.map(stripeIdOf).filter((id) => !truth.objects.has(id)),
    [],
  );
  for (const [id, { access }] of state.customers)
    witness.expect(PAID_FOR, `access of ${id}`, access, truth.accessOf(id));
  for (const payer of truth.history.payers) {
    for (const id of truth.strangersTo(payer.id)) {
      const { stripeCustomerId, email } = state.customers.get(id).customer;
      if (stripeCustomerId === payer.id || email === payer.email)
        witness.violate(PAID_FOR, `${id} has become ${payer.id}`);
    }
  }
  for (const trouble of truth.troubles()) if (!state.attention.includes(trouble)) witness.violate(SHOWN, trouble);
}

export function checkState(witness: Witness, truth: Truth, state: State, reference: State) {
  checkTruth(witness, truth, state);
  // Such a purchase keeps the id of whichever object came first.
  const unstable = truth.history.purchases.filter(({ hasEitherId }) => hasEitherId).map(purchaseName);
  const comparable = (objects) =>
    objects.map((one) => (unstable.includes(stripeIdOf(one)) ? { ...one, id: null } : one));
  for (const [id, { customer, objects }] of state.customers) {
    const inOrder = reference.customers.get(id);
    witness.expect(SAME_STATE, `objects of ${id}`, comparable(objects), comparable(inOrder.objects));
    // A Stripe id stands in for an app id only in some orders of arrival.
    if (!USERS.includes(id) && !objects.length) continue;
    const timeless = { createdAt: null, updatedAt: null };
    witness.expect(SAME_STATE, id, { ...customer, ...timeless }, { ...inOrder.customer, ...timeless });
  }
  witness.expect(SHOWN, "attention", state.attention, reference.attention);
}

/** An app that keeps the last write for each object ends up with what the API shows. */
export function checkSnapshotsHeard(witness: Witness, truth: Truth, state: State, heard: DomainEvent[]) {
  const copy = lastSnapshots(heard.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt)));
  const byStripeId = groupBy(
    [...copy.values()].filter(({ mergedInto }) => !mergedInto),
    stripeIdOf,
  );
  for (const [id, expected] of truth.objects) {
    witness.expect(
      REACHES,
      id,
      byStripeId.get(id)?.map((one) => cutTo(one, expected)),
      [expected],
    );
  }
  for (const [id, { customer, objects }] of state.customers) {
    witness.expect(REACHES, `copy of ${id}`, copy.get(id)?.updatedAt ?? null, customer.updatedAt);
    for (const snapshot of objects) witness.expect(REACHES, "copy", copy.get(snapshot.id), snapshot);
  }
}

/** So does one that reads access again whenever it is told to. */
export function checkAppCopy(witness: Witness, truth: Truth, state: State, { address }: { address: string }) {
  checkSnapshotsHeard(
    witness,
    truth,
    state,
    witness.events.filter(({ id }) => witness.accepted.has(`${address} ${id}`)),
  );
  for (const [id, { access }] of state.customers) {
    witness.expect(REACHES, `cached access of ${id}`, witness.cachedAccess.get(id) ?? FREE_ACCESS, access);
  }
}
