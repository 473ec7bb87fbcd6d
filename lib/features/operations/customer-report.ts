// Answers "this customer paid, so why have they no access?"

import type { Context } from "../../engine/ports.ts";
import {
  invoiceView,
  listInvoiceRecords,
  listPurchaseRecords,
  listSubscriptionRecords,
  purchaseView,
  subscriptionView,
} from "../customers/lists.ts";
import { customerView } from "../customers/view.ts";
import { isStored } from "../search/ids.ts";
import { readContract } from "../selling/contracts/contracts.ts";
import { listGrants } from "../usage/grants.ts";
import { readAccount } from "../usage/meters.ts";
import { attentionOf } from "./customer-attention.ts";
import { explainEntitlements } from "./entitlement-sources.ts";
import { readReturns } from "./returns.ts";
import type { CustomerReport } from "./views.ts";

/** Each list has the latest `limit`. */
export async function reportOn(context: Context, customerId: string, limit: number): Promise<CustomerReport> {
  const { store, settings } = context;
  const { catalogue } = settings;
  const meters = Object.keys(catalogue.entitlements).filter((key) => catalogue.entitlements[key]?.type === "meter");
  const request = { customerId, limit };
  const [account, subscriptions, purchases, invoices, grants, contract, stored] = await Promise.all([
    readAccount(context, customerId, meters),
    listSubscriptionRecords(context, request),
    listPurchaseRecords(store, request),
    listInvoiceRecords(store, request),
    listGrants(context, request),
    readContract(store, customerId),
    isStored(store, customerId),
  ]);
  const [concerns, returns] = await Promise.all([
    attentionOf(context, customerId, [...subscriptions.rows, ...purchases.rows, ...invoices.rows]),
    readReturns(store, purchases.rows, invoices.rows),
  ]);
  const lists = { subscriptions, purchases, invoices, grants };
  return {
    customer: customerView(customerId, account.customer),
    known: account.customer.mentioned,
    stored,
    erased: account.customer.erased ?? false,
    entitlements: explainEntitlements(catalogue, account, { purchases: purchases.rows, grants: grants.rows }),
    concerns,
    subscriptions: subscriptions.rows.map((record) => subscriptionView(record, account.now)),
    purchases: purchases.rows.map(purchaseView),
    invoices: invoices.rows.map(invoiceView),
    grants: grants.rows,
    contract,
    ...returns,
    truncated: Object.entries(lists).flatMap(([name, { next }]) => (next === undefined ? [] : name)),
  };
}
