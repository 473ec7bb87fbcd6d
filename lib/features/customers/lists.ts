// A customer's subscriptions, purchases and invoices, newest first, read consistently.
import { grantingSubscriptions } from "../../billing/access/plans.ts";
import { suspendedAt } from "../../billing/subscriptions/suspension.ts";
import type { InvoiceSnapshot, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import { parseRef, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage, type Page } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { readRecord, readRecords, type Table } from "../../engine/store/tables.ts";
import { LISTS, type List, type Pointer } from "../../pipeline/records/pointers.ts";
import {
  customers,
  type InvoiceRecord,
  invoices,
  type SessionRecord,
  type SubscriptionRecord,
  sessions,
  subscriptions,
} from "../../pipeline/records/records.ts";

export interface ListRequest {
  customerId: string;
  limit: number;
  after?: string | undefined;
}

interface Listable {
  snapshot: { customerId: string } | null;
}

/** A record that has a snapshot, with the Stripe id that it is stored under. */
export type Listed<Row extends Listable> = Row & { stripeId: string; snapshot: NonNullable<Row["snapshot"]> };

async function recordsOf<Row extends Listable>(
  store: ReadStore,
  table: Table<Row>,
  customerId: string,
  ids: string[],
): Promise<Listed<Row>[]> {
  const records = await readRecords(store, table, ids);
  const named = records.map((record, n) => ({ ...record, stripeId: ids[n] }) as Listed<Row>);
  return named.filter(({ snapshot }) => snapshot?.customerId === customerId);
}

/** Reads on until the page is full, because a listed object may have no snapshot yet. */
async function listed<Row extends Listable>(
  store: ReadStore,
  table: Table<Row>,
  list: List,
  { customerId, limit, after }: ListRequest,
  except: readonly string[] = [],
): Promise<Page<Listed<Row>>> {
  const range = { pks: [refOf(customers.kind, customerId)], ...startingWith(list), descending: true };
  const rows: Listed<Row>[] = [];
  let next = after?.startsWith(list) ? after : undefined;
  do {
    const page = await itemPage<Pointer>(store, { ...range, after: next, limit: limit - rows.length });
    const ids = page.rows.map(({ data }) => parseRef(data.ref).id).filter((id) => !except.includes(id));
    rows.push(...(await recordsOf(store, table, customerId, ids)));
    next = page.next;
  } while (next !== undefined && rows.length < limit);
  return { rows, next };
}

export const listPurchaseRecords = (store: ReadStore, request: ListRequest): Promise<Page<Listed<SessionRecord>>> =>
  listed(store, sessions, LISTS.purchases, request);

export const listInvoiceRecords = (store: ReadStore, request: ListRequest): Promise<Page<Listed<InvoiceRecord>>> =>
  listed(store, invoices, LISTS.invoices, request);

/** Those that grant lead, the current one first. While a page ends among them, the cursor is their count so far. */
export async function listSubscriptionRecords(
  { store, settings, clock }: Pick<Context, "store" | "settings" | "clock">,
  request: ListRequest,
): Promise<Page<Listed<SubscriptionRecord>>> {
  const { customerId, limit, after = "0" } = request;
  const { holdings } = await readRecord(store, customers, customerId);
  const granting = grantingSubscriptions(settings.catalogue, holdings, clock.now()).map(({ id }) => id);
  const from = /^\d+$/.test(after) ? Number(after) : granting.length;
  const leading = await recordsOf(store, subscriptions, customerId, granting.slice(from, from + limit));
  if (from + limit < granting.length) return { rows: leading, next: String(from + limit) };
  const room = limit - leading.length;
  const rest = await listed(store, subscriptions, LISTS.subscriptions, { ...request, limit: room || 1 }, granting);
  if (room) return { rows: [...leading, ...rest.rows], next: rest.next };
  return { rows: leading, next: rest.rows.length ? String(granting.length) : undefined };
}

// What a snapshot from format 1 shows until the rebuild reaches it.
const NEW_IN_PURCHASE = { stripeInvoiceId: null, amountDisputed: 0 };
const NEW_IN_INVOICE = { number: null, metadata: {}, amountRefunded: 0, amountDisputed: 0 };
const NEW_IN_SUBSCRIPTION = {
  items: [],
  trialEnd: null,
  pastDueSince: null,
  collectionPaused: false,
  checkoutMetadata: {},
  scheduledChange: null,
};

export const purchaseView = ({ snapshot }: { snapshot: PurchaseSnapshot }): PurchaseSnapshot => ({
  ...NEW_IN_PURCHASE,
  ...snapshot,
});

export const invoiceView = ({ snapshot }: { snapshot: InvoiceSnapshot }): InvoiceSnapshot => ({
  ...NEW_IN_INVOICE,
  ...snapshot,
});

/** It is right even if the timer of its suspension is late. */
export function subscriptionView(
  { snapshot, suspensions }: Pick<SubscriptionRecord, "suspensions"> & { snapshot: SubscriptionSnapshot },
  now: number,
): SubscriptionSnapshot {
  return { ...NEW_IN_SUBSCRIPTION, ...snapshot, suspended: suspendedAt(suspensions, now) };
}

export async function listPurchases(store: ReadStore, request: ListRequest): Promise<Page<PurchaseSnapshot>> {
  const { rows, next } = await listPurchaseRecords(store, request);
  return { rows: rows.map(purchaseView), next };
}

export async function listInvoices(store: ReadStore, request: ListRequest): Promise<Page<InvoiceSnapshot>> {
  const { rows, next } = await listInvoiceRecords(store, request);
  return { rows: rows.map(invoiceView), next };
}

export async function listSubscriptions(
  context: Pick<Context, "store" | "settings" | "clock">,
  request: ListRequest,
): Promise<Page<SubscriptionSnapshot>> {
  const { rows, next } = await listSubscriptionRecords(context, request);
  return { rows: rows.map((record) => subscriptionView(record, context.clock.now())), next };
}
