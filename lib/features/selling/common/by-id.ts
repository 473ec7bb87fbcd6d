// Finds a subscription or purchase by billhook's id, or by the Stripe id that it is stored under.
import { BusyError } from "../../../engine/refusals.ts";
import { parseRef } from "../../../engine/store/keys.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { isRebuilding } from "../../../pipeline/deployment/rebuild-progress.ts";
import {
  type SessionRecord,
  type SubscriptionRecord,
  sessions,
  subscriptions,
} from "../../../pipeline/records/records.ts";
import type { Listed } from "../../customers/lists.ts";
import { recordOfAlias } from "../../search/aliases.ts";

const REBUILD_RETRY_SECONDS = 30;

async function find<Row extends SessionRecord | SubscriptionRecord>(
  store: ReadStore,
  table: Table<Row>,
  id: string,
): Promise<Listed<Row> | null> {
  const alias = await recordOfAlias(store, id);
  const stripeId = alias ? parseRef(alias).id : id;
  const record = await readRecord(store, table, stripeId);
  if (record.snapshot) return { ...record, stripeId } as Listed<Row>;
  if (!(await isRebuilding(store))) return null;
  throw new BusyError(
    "billhook is still indexing what an earlier release stored. Try again, or give Stripe's id",
    REBUILD_RETRY_SECONDS,
  );
}

export const findSubscription = (store: ReadStore, id: string): Promise<Listed<SubscriptionRecord> | null> =>
  find(store, subscriptions, id);

export const findPurchase = (store: ReadStore, id: string): Promise<Listed<SessionRecord> | null> =>
  find(store, sessions, id);
