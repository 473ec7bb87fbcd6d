// Whose a stored object is, by its Stripe id.
import type { Identity } from "../../billing/catalogue/catalogue.ts";
import { isCustomerId } from "../../billing/customers/ownership.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { readRecord, readRecords, recordKey } from "../../engine/store/tables.ts";
import { invoices, payers, payments, sessions, subscriptions } from "../../pipeline/records/records.ts";
import type { Match } from "./views.ts";

/** A payment of many invoices has one payer, so the first few say whose it is. */
const INVOICES_ASKED = 4;

/** Null while nothing says. */
type OwnerOf = (store: ReadStore, id: string) => Promise<string | null>;

const ownerOfPayer: OwnerOf = async (store, id) => (await readRecord(store, payers, id)).owner?.customerId ?? null;

const ownerOfSubscription: OwnerOf = async (store, id) =>
  (await readRecord(store, subscriptions, id)).placement?.customerId ?? null;

const ownerOfInvoice: OwnerOf = async (store, id) =>
  (await readRecord(store, invoices, id)).snapshot?.customerId ?? null;

const ownerOfSale: OwnerOf = async (store, id) => {
  const { placement, subscriptionId } = await readRecord(store, sessions, id);
  return subscriptionId ? ownerOfSubscription(store, subscriptionId) : (placement?.customerId ?? null);
};

const ownerOfPayment: OwnerOf = async (store, id) => {
  const { sessionId, invoiceIds } = await readRecord(store, payments, id);
  const [sales, paid] = await Promise.all([
    readRecords(store, sessions, sessionId ? [sessionId, id] : [id]),
    readRecords(store, invoices, invoiceIds.slice(0, INVOICES_ASKED)),
  ]);
  const owners = [...sales.map(({ placement }) => placement), ...paid.map(({ snapshot }) => snapshot)];
  return owners.find(Boolean)?.customerId ?? null;
};

/** By the kind of record. An invoice or a PaymentIntent can have a record as a sale too, so sales come last. */
export const OWNED_RECORDS: readonly { record: string; kind: Match["kind"]; ownerOf: OwnerOf }[] = [
  { record: payers.kind, kind: "stripe_customer", ownerOf: ownerOfPayer },
  { record: subscriptions.kind, kind: "subscription", ownerOf: ownerOfSubscription },
  { record: invoices.kind, kind: "invoice", ownerOf: ownerOfInvoice },
  { record: payments.kind, kind: "payment", ownerOf: ownerOfPayment },
  { record: sessions.kind, kind: "purchase", ownerOf: ownerOfSale },
];

export async function findByStripeId(store: ReadStore, id: string): Promise<Match | null> {
  const keys = OWNED_RECORDS.map(({ record }) => recordKey(record, id));
  const items = await getAll(store, keys);
  const found = OWNED_RECORDS.find((_, n) => items[n]);
  return found ? { kind: found.kind, id, customerId: await found.ownerOf(store, id) } : null;
}

const isId = (value: unknown): value is string => typeof value === "string" && isCustomerId(value);

/** Whose the object in a Stripe event is, even one that billhook ignores or cannot read. */
export async function ownerOfObject(
  store: ReadStore,
  { metadataKeys }: Identity,
  object: Record<string, unknown>,
): Promise<string | null> {
  const named = metadataKeys.map((key) => Object(object.metadata)[key]).find(isId);
  const { id, subscription, invoice, payment_intent, charge, customer, client_reference_id } = object;
  for (const stripeId of [id, subscription, invoice, payment_intent, charge].filter(isId)) {
    const owner = (await findByStripeId(store, stripeId))?.customerId;
    if (owner) return owner;
  }
  const ofPayer = isId(customer) ? await ownerOfPayer(store, customer) : null;
  return named ?? ofPayer ?? (isId(client_reference_id) ? client_reference_id : null);
}
