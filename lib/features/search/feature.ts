// Keeps the search's items in step with the records, in the commits that change them.

import { isDeepStrictEqual } from "node:util";
import { hasReturns } from "../../billing/payments/payment.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Entry, isTask } from "../../engine/ledger.ts";
import type { Rebuild } from "../../engine/rebuilds.ts";
import type { Key } from "../../engine/store/store.ts";
import type { Table } from "../../engine/store/tables.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { customers, payments, sessions, subscriptions } from "../../pipeline/records/records.ts";
import { fileAlias } from "./aliases.ts";
import { customerItems, paymentItems, purchaseItems, type SearchItem, subscriptionItems } from "./items.ts";

interface SearchTasks {
  /** Files the refunds and disputes of a payment that is older than the search, from its item number `from` on. */
  indexPayment: { paymentId: string; from: number };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends SearchTasks {}
}

type ItemsOf<Row> = (id: string, record: Row) => SearchItem[];

const ITEMS_PER_COMMIT = 80;

const isSameKey = (a: Key, b: Key): boolean => a.pk === b.pk && a.sk === b.sk;

function putItems(commit: Commit, items: SearchItem[]): void {
  for (const item of items) commit.write({ op: "put", item: { ...item, version: 1, data: null } });
}

/** Writes only what differs. */
function indexEdits<Row>(commit: Commit, table: Table<Row>, itemsOf: ItemsOf<Row>): void {
  for (const { id, before, after } of commit.edits(table)) {
    const [stored, wanted] = [itemsOf(id, before), itemsOf(id, after)];
    const gone = stored.filter((item) => !wanted.some((other) => isSameKey(item, other)));
    const changed = wanted.filter((item) => !stored.some((other) => isDeepStrictEqual(item, other)));
    for (const { pk, sk } of gone) commit.remove({ pk, sk });
    putItems(commit, changed);
  }
}

function indexNotices(commit: Commit): void {
  for (const { change, subject } of commit.announcements) {
    if (change.type !== "notice.created" || !subject) continue;
    fileAlias(commit, change.data.notice.id, subject);
  }
}

/** Nothing lists payments, so a rebuild meets them through the purchases and invoices that they paid for. */
function indexOlderPayments(commit: Commit): void {
  if (!commit.cause.rebuild) return;
  for (const { id } of commit.seen(payments).filter(({ before }) => hasReturns(before))) {
    commit.spawn({ kind: "indexPayment", paymentId: id, from: 0 });
  }
}

function indexCommit(commit: Commit, entry: Entry): void {
  indexEdits(commit, customers, customerItems);
  indexEdits(commit, subscriptions, subscriptionItems);
  indexEdits(commit, sessions, purchaseItems);
  indexEdits(commit, payments, paymentItems);
  indexNotices(commit);
  if (!isTask(entry) || entry.task.kind !== "indexPayment") indexOlderPayments(commit);
}

async function indexPayment(commit: Commit, task: TaskOf<"indexPayment">): Promise<void> {
  const items = paymentItems(task.paymentId, await commit.read(payments, task.paymentId));
  const next = task.from + ITEMS_PER_COMMIT;
  putItems(commit, items.slice(task.from, next));
  if (next < items.length) commit.spawn({ ...task, from: next });
}

function rebuild<Row>(name: string, table: Table<Row>, itemsOf: ItemsOf<Row>): Rebuild {
  return { name, table, run: async (commit, id) => putItems(commit, itemsOf(id, await commit.read(table, id))) };
}

export const search: Feature<keyof SearchTasks> = {
  tasks: { indexPayment: { run: indexPayment } },
  afterCustomersSettle: [indexCommit],
  rebuilds: [
    rebuild("search of customers", customers, customerItems),
    rebuild("search of subscriptions", subscriptions, subscriptionItems),
    rebuild("search of purchases", sessions, purchaseItems),
  ],
};
