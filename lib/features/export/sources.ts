// Where the rows of each kind are listed, and how they are read.

import { own } from "../../billing/common/collections.ts";
import { isoFromSeconds } from "../../billing/common/time.ts";
import { latest } from "../../billing/facts/history.ts";
import type { Context } from "../../engine/ports.ts";
import { parseRef, type Ref } from "../../engine/store/keys.ts";
import type { IndexEntry } from "../../engine/store/store.ts";
import { directoryOf, readRecords, type Table } from "../../engine/store/tables.ts";
import { customers, invoices, payments, sessions, subscriptions } from "../../pipeline/records/records.ts";
import { invoiceView, purchaseView, subscriptionView } from "../customers/lists.ts";
import { DISPUTE_LIST } from "../search/items.ts";
import { listedView, readCandidates } from "../search/listed.ts";
import { withInvoices } from "../selling/overage/bills.ts";
import { grants, grantView } from "../usage/grants.ts";
import { PERIOD_DIRECTORY, periodOfItem } from "../usage/periods.ts";
import type { ExportKind, ExportRows } from "./columns.ts";

export interface Source<Row> {
  /** In the index, and spread over shards. */
  list: string;
  /** One for each entry, which is null if it has nothing to export. */
  read(context: Context, entries: IndexEntry[]): Promise<(Row | null)[]>;
}

const idOf = (ref: string): string => parseRef(ref as Ref).id;

const recordIds = (entries: IndexEntry[]): string[] => entries.map(({ key }) => idOf(key.pk));

function fromTable<Stored, Row>(table: Table<Stored>, rowOf: (record: Stored, now: number) => Row | null): Source<Row> {
  return {
    list: directoryOf(table.kind),
    async read({ store, clock }, entries): Promise<(Row | null)[]> {
      const records = await readRecords(store, table, recordIds(entries));
      return records.map((record) => rowOf(record, clock.now()));
    },
  };
}

/** An erased customer stays, since their payments do. */
async function readCustomers(context: Context, entries: IndexEntry[]): Promise<(ExportRows["customers"] | null)[]> {
  const candidates = await readCandidates(context, recordIds(entries));
  return candidates.map((each) =>
    each.isVacated ? null : { ...listedView(context, each), erased: each.record.erased ?? false },
  );
}

async function readDisputes({ store }: Context, entries: IndexEntry[]): Promise<(ExportRows["disputes"] | null)[]> {
  const paymentIds = entries.map(({ key }) => idOf(key.sk));
  const records = await readRecords(store, payments, paymentIds);
  return entries.map(({ index }, n) => own(records[n]?.snapshots, index.sk) ?? null);
}

async function readPeriods({ store }: Context, entries: IndexEntry[]): Promise<(ExportRows["usage-periods"] | null)[]> {
  const items = await store.get(entries.map(({ key }) => key));
  const periods = await withInvoices(
    store,
    items.flatMap((item) => (item ? periodOfItem(item) : [])),
  );
  const byId = new Map(periods.map((period) => [period.id, period]));
  return entries.map(({ index }) => byId.get(index.sk) ?? null);
}

export const SOURCES: { [Kind in ExportKind]: Source<ExportRows[Kind]> } = {
  customers: { list: directoryOf(customers.kind), read: readCustomers },
  subscriptions: fromTable(subscriptions, ({ snapshot, suspensions, history }, now) => {
    if (!snapshot || !history) return null;
    return { ...subscriptionView({ snapshot, suspensions }, now), createdAt: isoFromSeconds(latest(history).created) };
  }),
  purchases: fromTable(sessions, ({ snapshot }) => snapshot && purchaseView({ snapshot })),
  invoices: fromTable(invoices, ({ snapshot, history, paidAt }) => {
    if (!snapshot || !history) return null;
    const state = latest(history);
    const paid = snapshot.status === "paid" ? (state.paidAt ?? paidAt ?? null) : null;
    return { ...invoiceView({ snapshot }), createdAt: isoFromSeconds(state.created), paidAt: isoFromSeconds(paid) };
  }),
  disputes: { list: DISPUTE_LIST, read: readDisputes },
  grants: fromTable(grants, grantView),
  "usage-periods": { list: PERIOD_DIRECTORY, read: readPeriods },
};
