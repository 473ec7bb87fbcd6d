import type { Commit } from "../../engine/commit.ts";
import { parseRef, type Ref } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import { invoices, payments, sessions, subscriptions } from "../records/records.ts";
import { deriveInvoice } from "./invoice.ts";
import { deriveDisputes } from "./payment.ts";
import { derivePurchase } from "./purchase.ts";
import { deriveSubscription } from "./subscription.ts";

type Deriver = (commit: Commit, id: string) => Promise<void>;

const DERIVERS: readonly [Table<unknown>, Deriver][] = [
  [subscriptions, deriveSubscription],
  [sessions, derivePurchase],
  [invoices, deriveInvoice],
  [payments, deriveDisputes],
];

function nextStale({ stale }: Commit): [Ref, Deriver] | null {
  for (const [table, derive] of DERIVERS) {
    for (const ref of stale) if (parseRef(ref).kind === table.kind) return [ref, derive];
  }
  return null;
}

export async function deriveStale(commit: Commit): Promise<void> {
  for (let next = nextStale(commit); next; next = nextStale(commit)) {
    const [ref, derive] = next;
    commit.stale.delete(ref);
    await derive(commit, parseRef(ref).id);
  }
}
