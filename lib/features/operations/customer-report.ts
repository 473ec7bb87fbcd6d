// Answers "this customer paid, so why have they no access?"

import { REMEDIES } from "../../billing/attention/concerns.ts";
import type { Identity } from "../../billing/catalogue/catalogue.ts";
import { stripeCustomerOf } from "../../billing/customers/customer.ts";
import { type Entry, entryKey } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { getAll } from "../../engine/store/reading.ts";
import type { Store } from "../../engine/store/store.ts";
import { readRecord, readRecords } from "../../engine/store/tables.ts";
import {
  type CustomerRecord,
  customers,
  invoices,
  payers,
  sessions,
  subscriptions,
  type Watched,
} from "../../pipeline/records/records.ts";
import { listInvoices, listPurchases, listSubscriptions } from "../customers/lists.ts";
import { readAccount } from "../usage/meters.ts";
import { listFailedEvents } from "./attention.ts";
import { explainEntitlements } from "./entitlement-sources.ts";
import type { ConcernView, CustomerReport } from "./views.ts";

const LISTED = 10;
const FAILED_EVENTS_SEARCHED = 50;

/** Takes the app's id, or that of a Stripe customer, subscription, Checkout Session or invoice. */
export async function findCustomerId(store: Store, id: string): Promise<string> {
  const [customer, payer, subscription, session, invoice] = await Promise.all([
    readRecord(store, customers, id),
    readRecord(store, payers, id),
    readRecord(store, subscriptions, id),
    readRecord(store, sessions, id),
    readRecord(store, invoices, id),
  ]);
  // A Stripe id that once stood in for an app id has a customer record too, which has since lost what it held.
  const owner = payer.owner ?? session.placement;
  return (owner ?? (customer.mentioned ? null : (subscription.placement ?? invoice.snapshot)))?.customerId ?? id;
}

const concernsOf = (ids: string[], records: Watched[]): ConcernView[] =>
  records.flatMap(({ concerns }, n) =>
    concerns.map(({ kind, detail }) => ({ kind, subjectId: ids[n] as string, detail, remedy: REMEDIES[kind] })),
  );

function namesIn(identity: Identity, entry: Entry | undefined): unknown[] {
  const object = (entry && "event" in entry && entry.event?.data.object) || {};
  const metadata = Object(object.metadata);
  return [object.id, object.customer, object.client_reference_id, ...identity.metadataKeys.map((key) => metadata[key])];
}

/** A failed event reaches no record, so the latest ones are searched for the customer's ids. */
async function failedEventsOf(context: Context, ids: string[]): Promise<ConcernView[]> {
  const { items } = await listFailedEvents(context, FAILED_EVENTS_SEARCHED);
  const keys = items.map(({ subjectId }) => entryKey(subjectId));
  const entries = await getAll<Entry>(context.store, keys);
  const { identity } = context.settings.catalogue;
  return items
    .filter((_, n) => ids.some((id) => namesIn(identity, entries[n]?.data).includes(id)))
    .map(({ kind, subjectId, detail, remedy }) => ({ kind, subjectId, detail, remedy }));
}

export async function reportOn(
  context: Context,
  customerId: string,
): Promise<Omit<CustomerReport, "customer"> & { record: CustomerRecord }> {
  const { store, settings } = context;
  const { catalogue } = settings;
  const meters = Object.keys(catalogue.entitlements).filter((key) => catalogue.entitlements[key]?.type === "meter");
  const request = { customerId, limit: LISTED };
  const [account, subscribed, purchased, invoiced] = await Promise.all([
    readAccount(context, customerId, meters),
    listSubscriptions(store, request),
    listPurchases(store, request),
    listInvoices(store, request),
  ]);
  const subscriptionIds = subscribed.rows.map((row) => row.stripeSubscriptionId);
  const sessionIds = purchased.rows.flatMap((row) => row.stripeCheckoutSessionId ?? []);
  const invoiceIds = invoiced.rows.map((row) => row.stripeInvoiceId);
  const [subscriptionRecords, sessionRecords, invoiceRecords, failedEvents] = await Promise.all([
    readRecords(store, subscriptions, subscriptionIds),
    readRecords(store, sessions, sessionIds),
    readRecords(store, invoices, invoiceIds),
    failedEventsOf(context, [customerId, stripeCustomerOf(customerId, account.customer) ?? customerId]),
  ]);
  const lists = { subscriptions: subscribed, purchases: purchased, invoices: invoiced };
  return {
    record: account.customer,
    known: account.customer.mentioned,
    erased: account.customer.erased ?? false,
    entitlements: explainEntitlements(catalogue, account, sessionRecords),
    concerns: [
      ...failedEvents,
      ...concernsOf(subscriptionIds, subscriptionRecords),
      ...concernsOf(sessionIds, sessionRecords),
      ...concernsOf(invoiceIds, invoiceRecords),
    ],
    subscriptions: subscribed.rows,
    purchases: purchased.rows,
    invoices: invoiced.rows,
    truncated: Object.entries(lists).flatMap(([name, { next }]) => (next === undefined ? [] : name)),
  };
}
