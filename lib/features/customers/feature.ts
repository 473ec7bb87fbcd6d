import type { InvoiceState } from "../../billing/facts/facts.ts";
import { latest } from "../../billing/facts/history.ts";
import { amountBilled } from "../../billing/payments/invoice.ts";
import type { Commit } from "../../engine/commit.ts";
import { parseRef, refOf, startingWith } from "../../engine/store/keys.ts";
import { itemPage, pages } from "../../engine/store/reading.ts";
import { readRecords } from "../../engine/store/tables.ts";
import { refresh, refreshSubscription } from "../../pipeline/projection/refresh.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { LISTS, type Pointer } from "../../pipeline/records/pointers.ts";
import { customers, invoices, sessions, subscriptions } from "../../pipeline/records/records.ts";

/** Format 1 did not keep why an invoice was made. A subscription's first is made together with it. */
const FIRST_INVOICE_SECONDS = 60;

/** A subscription's invoices, newest first. */
async function* invoicesOf({ store }: Commit, id: string, customerId: string): AsyncGenerator<[string, InvoiceState]> {
  const range = {
    pks: [refOf(customers.kind, customerId)],
    ...startingWith(LISTS.invoices),
    descending: true,
    limit: 50,
  };
  for await (const rows of pages((after) => itemPage<Pointer>(store, { ...range, after }))) {
    const own = rows.filter(({ data }) => data.parent === refOf(subscriptions.kind, id));
    const ids = own.map(({ data }) => parseRef(data.ref).id);
    for (const [n, { history }] of (await readRecords(store, invoices, ids)).entries()) {
      if (history) yield [ids[n] as string, latest(history)];
    }
  }
}

/** It takes the latest paid invoice first, so that a chargeback of long ago suspends nobody on the way. */
async function rebuildSubscription(commit: Commit, id: string): Promise<void> {
  const { snapshot, history, invoices: evidence } = await commit.read(subscriptions, id);
  if (snapshot && history) {
    for await (const [invoiceId, invoice] of invoicesOf(commit, id, snapshot.customerId)) {
      if (invoice.status === "paid" && amountBilled(invoice) > 0) {
        await refresh(commit, { kind: "refresh", refs: [refOf(invoices.kind, invoiceId)] });
        break;
      }
      const isFirst = !invoice.billingReason && invoice.created <= latest(history).created + FIRST_INVOICE_SECONDS;
      if (isFirst && invoice.status === "void" && invoice.attemptCount > 0) {
        await commit.update(subscriptions, id, { invoices: { ...evidence, firstFailed: true } });
      }
    }
  }
  await refreshSubscription(commit, id);
}

function rebuildCustomer(commit: Commit, id: string): void {
  const ref = refOf(customers.kind, id);
  commit.stale.add(ref);
  commit.spawn({ kind: "refreshList", pk: ref, prefix: LISTS.invoices });
}

export const customersFeature: Feature = {
  tasks: {},
  rebuilds: [
    { name: "suspensions", table: subscriptions, run: rebuildSubscription },
    {
      name: "purchases",
      table: sessions,
      run: (commit, id) => refresh(commit, { kind: "refresh", refs: [refOf(sessions.kind, id)] }),
    },
    { name: "customers and invoices", table: customers, run: rebuildCustomer },
  ],
};
