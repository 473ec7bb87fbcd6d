// A customer as a list shows them, with the subscriptions that say where they stand.
import { grantingSubscriptions } from "../../billing/access/plans.ts";
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type { Context } from "../../engine/ports.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { readRecords } from "../../engine/store/tables.ts";
import { type CustomerRecord, customers, subscriptions } from "../../pipeline/records/records.ts";
import { listSubscriptions, subscriptionView } from "../customers/lists.ts";
import { customerView } from "../customers/view.ts";
import { standingOf } from "./items.ts";
import { findByStripeId } from "./owners.ts";
import type { ListedCustomer } from "./views.ts";

export interface Candidate {
  id: string;
  record: CustomerRecord;
  /** Those that grant, the current one first, or else the latest. */
  subscriptions: SubscriptionSnapshot[];
  /** Its id is a Stripe object's, which stood in for an app id and now belongs to someone else. */
  isVacated: boolean;
}

const STRIPE_ID = /^(cus|acct|cs|in|pi)_/;

export async function isVacated(store: ReadStore, id: string): Promise<boolean> {
  if (!STRIPE_ID.test(id)) return false;
  return ((await findByStripeId(store, id))?.customerId ?? id) !== id;
}

export async function readCandidates(context: Context, ids: string[]): Promise<Candidate[]> {
  const { store, settings, clock } = context;
  const records = await readRecords(store, customers, ids);
  const granting = records.map(({ holdings }) =>
    grantingSubscriptions(settings.catalogue, holdings, clock.now()).map(({ id }) => id),
  );
  const grantingIds = granting.flat();
  const stored = await readRecords(store, subscriptions, grantingIds);
  const byId = new Map(stored.map((record, n) => [grantingIds[n], record]));

  function snapshotOf(id: string): SubscriptionSnapshot[] {
    const record = byId.get(id);
    return record?.snapshot ? [subscriptionView({ ...record, snapshot: record.snapshot }, clock.now())] : [];
  }

  async function candidateOf(id: string, n: number): Promise<Candidate> {
    const record = records[n] as CustomerRecord;
    const held = granting[n]?.flatMap(snapshotOf) ?? [];
    if (held.length) return { id, record, subscriptions: held, isVacated: false };
    const latest = await listSubscriptions(context, { customerId: id, limit: 1 });
    return { id, record, subscriptions: latest.rows, isVacated: await isVacated(store, id) };
  }

  return Promise.all(ids.map(candidateOf));
}

export function listedView({ settings }: Context, { id, record, subscriptions }: Candidate): ListedCustomer {
  const [current] = subscriptions;
  return {
    ...customerView(id, record),
    planKey: current?.planKey ?? settings.catalogue.defaultProduct ?? null,
    status: current ? standingOf(current) : null,
  };
}
