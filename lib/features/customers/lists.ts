// A customer's subscriptions, purchases and invoices, newest first, read consistently.
import type { InvoiceSnapshot, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import { parseRef, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage, type Page } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { readRecord, readRecords, type Table } from "../../engine/store/tables.ts";
import { LISTS, type List, type Pointer } from "../../pipeline/records/pointers.ts";
import { customers, invoices, sessions, subscriptions } from "../../pipeline/records/records.ts";

export interface ListRequest {
  customerId: string;
  limit: number;
  after?: string | undefined;
}

type Listed<Snapshot> = Table<{ snapshot: Snapshot | null }>;

async function snapshotsOf<Snapshot extends { customerId: string }>(
  store: Store,
  table: Listed<Snapshot>,
  customerId: string,
  ids: string[],
): Promise<Snapshot[]> {
  const records = await readRecords(store, table, ids);
  return records.flatMap(({ snapshot }) => (snapshot?.customerId === customerId ? [snapshot] : []));
}

/** Reads on until the page is full, because a listed object may have no snapshot yet. */
async function listed<Snapshot extends { customerId: string }>(
  store: Store,
  table: Listed<Snapshot>,
  list: List,
  { customerId, limit, after }: ListRequest,
  except: readonly string[] = [],
): Promise<Page<Snapshot>> {
  const range = { pks: [refOf("customer", customerId)], ...startingWith(list), descending: true };
  const rows: Snapshot[] = [];
  let next = after?.startsWith(list) ? after : undefined;
  do {
    const page = await itemPage<Pointer>(store, { ...range, after: next, limit: limit - rows.length });
    const ids = page.rows.map(({ data }) => parseRef(data.ref).id).filter((id) => !except.includes(id));
    rows.push(...(await snapshotsOf(store, table, customerId, ids)));
    next = page.next;
  } while (next !== undefined && rows.length < limit);
  return { rows, next };
}

export const listPurchases = (store: Store, request: ListRequest): Promise<Page<PurchaseSnapshot>> =>
  listed(store, sessions, LISTS.purchases, request);

export const listInvoices = (store: Store, request: ListRequest): Promise<Page<InvoiceSnapshot>> =>
  listed(store, invoices, LISTS.invoices, request);

/** Those that grant lead. While a page ends among them, the cursor is their count so far. */
export async function listSubscriptions(store: Store, request: ListRequest): Promise<Page<SubscriptionSnapshot>> {
  const { customerId, limit, after = "0" } = request;
  const granting = (await readRecord(store, customers, customerId)).holdings.subscriptions.map(({ id }) => id);
  const from = /^\d+$/.test(after) ? Number(after) : granting.length;
  const leading = await snapshotsOf(store, subscriptions, customerId, granting.slice(from, from + limit));
  if (from + limit < granting.length) return { rows: leading, next: String(from + limit) };
  const room = limit - leading.length;
  const rest = await listed(store, subscriptions, LISTS.subscriptions, { ...request, limit: room || 1 }, granting);
  if (room) return { rows: [...leading, ...rest.rows], next: rest.next };
  return { rows: leading, next: rest.rows.length ? String(granting.length) : undefined };
}
