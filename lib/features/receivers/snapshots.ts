// Announces a customer's present state, a few objects to a commit. Each event takes its time from its record, as a
// change does, so a receiver that keeps the newest can never prefer it to a change that was racing with it.
import { canonical } from "../../billing/common/digest.ts";
import type { Change } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { parseRef, type Ref, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { anyTakes, receivers } from "../../pipeline/delivery/receivers.ts";
import { LISTS, type Pointer } from "../../pipeline/records/pointers.ts";
import { customers, invoices, payments, sessions, subscriptions } from "../../pipeline/records/records.ts";
import { invoiceView, purchaseView, subscriptionView } from "../customers/lists.ts";
import { isVacated } from "../search/listed.ts";

const OBJECTS_PER_COMMIT = 8;

/** In the order in which they are sent, so that an invoice comes after its subscription. */
const SENT_LISTS = ["subscriptions", "purchases", "invoices"] as const;

export type SentList = (typeof SENT_LISTS)[number];

interface Snapshot {
  change: Change;
  subject?: Ref;
}

type Reader = (commit: Commit, id: string) => Promise<Snapshot[]>;

async function disputesOf(commit: Commit, paymentIds: readonly string[]): Promise<Snapshot[]> {
  const found: Snapshot[] = [];
  for (const id of paymentIds) {
    const { snapshots } = await commit.peek(payments, id);
    for (const dispute of Object.values(snapshots)) {
      found.push({ change: { type: "dispute.updated", data: { dispute } }, subject: refOf(payments.kind, id) });
    }
  }
  return found;
}

const READERS: Record<SentList, Reader> = {
  async subscriptions(commit, id): Promise<Snapshot[]> {
    const { snapshot, suspensions } = await commit.peek(subscriptions, id);
    if (!snapshot) return [];
    const subscription = subscriptionView({ snapshot, suspensions }, commit.now);
    // Nothing has changed, so an app that acts on a difference from `previous` finds none.
    const data = { subscription, previous: subscription };
    return [{ change: { type: "subscription.updated", data }, subject: refOf(subscriptions.kind, id) }];
  },
  async purchases(commit, id): Promise<Snapshot[]> {
    const { snapshot } = await commit.peek(sessions, id);
    if (!snapshot) return [];
    const change: Change = { type: "purchase.updated", data: { purchase: purchaseView({ snapshot }) } };
    const paymentId = snapshot.stripePaymentIntentId;
    const disputes = await disputesOf(commit, paymentId ? [paymentId] : []);
    return [{ change, subject: refOf(sessions.kind, id) }, ...disputes];
  },
  async invoices(commit, id): Promise<Snapshot[]> {
    const { snapshot, paymentIds } = await commit.peek(invoices, id);
    if (!snapshot) return [];
    const change: Change = { type: "invoice.updated", data: { invoice: invoiceView({ snapshot }) } };
    return [{ change, subject: refOf(invoices.kind, id) }, ...(await disputesOf(commit, paymentIds))];
  },
};

/** False for a Stripe id that stood in for the app's, and has lost everything to it. */
export async function hasState(store: ReadStore, customerId: string): Promise<boolean> {
  if (!(await isVacated(store, customerId))) return true;
  const pk = refOf(customers.kind, customerId);
  const lists = await Promise.all(
    SENT_LISTS.map((list) => store.query({ pk, ...startingWith(LISTS[list]), limit: 1 })),
  );
  return lists.some((pointers) => pointers.length > 0);
}

type Step = TaskOf<"sendCustomerState">;

/** Reads on through the lists until the commit is full, and gives the step that is to follow, if any. */
async function readObjects(commit: Commit, step: Step): Promise<{ snapshots: Snapshot[]; next: Step | null }> {
  const { place, ...task } = step;
  const snapshots: Snapshot[] = [];
  let room = OBJECTS_PER_COMMIT;
  for (const list of SENT_LISTS.slice(place ? SENT_LISTS.indexOf(place.list) : 0)) {
    if (room === 0) return { snapshots, next: { ...task, place: { list } } };
    const range = { pks: [refOf(customers.kind, task.customerId)], ...startingWith(LISTS[list]) };
    const after = list === place?.list ? place.after : undefined;
    const { rows, next } = await itemPage<Pointer>(commit.store, { ...range, after, limit: room });
    for (const { data } of rows) snapshots.push(...(await READERS[list](commit, parseRef(data.ref).id)));
    if (next) return { snapshots, next: { ...task, place: { list, after: next } } };
    room -= rows.length;
  }
  return { snapshots, next: null };
}

export async function sendCustomerState(commit: Commit, step: Step): Promise<void> {
  const { customerId, receiverId, place } = step;
  const all = await readSingleton(commit.store, receivers);
  const audience = all.filter(({ id }) => receiverId === undefined || id === receiverId);
  const send = ({ change, subject }: Snapshot): void => {
    if (anyTakes(audience, change.type)) commit.emit(change, subject, receiverId);
  };

  const { snapshot: customer } = await commit.peek(customers, customerId);
  if (customer && !place) send({ change: { type: "customer.updated", data: { customer } } });
  const { snapshots, next } = await readObjects(commit, step);
  // A dispute is found through both its purchase and its invoice.
  const distinct = new Map(snapshots.map((each) => [canonical(each.change), each]));
  for (const snapshot of distinct.values()) send(snapshot);
  if (next) commit.spawn(next);
  else send({ change: { type: "entitlements.updated", data: { customerId, reason: "access.changed" } } });
}
