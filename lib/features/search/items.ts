// The items that make things findable. Each is billed, so one item serves two lookups where it can: one by its key,
// and one by its place in the index. Whoever reads them checks the record, so one that lags does no harm.
import { digest } from "../../billing/common/digest.ts";
import type { SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import { type Ref, refOf, shardOf } from "../../engine/store/keys.ts";
import type { Key } from "../../engine/store/store.ts";
import {
  type CustomerRecord,
  type PaymentRecord,
  payments,
  type SessionRecord,
  type SubscriptionRecord,
  sessions,
  subscriptions,
} from "../../pipeline/records/records.ts";
import type { Standing } from "./views.ts";

export interface SearchItem extends Key {
  index?: Key;
}

/** Enough to tell names apart, and short enough for a key. */
const NAME_LENGTH = 48;

export const NAME_LIST = "search#name";
export const DISPUTE_LIST = "all#dispute";

/** Text with no case, accents or extra spaces. By way of upper case, ß is ss. */
export function folded(text: string): string {
  const lowerCase = text.normalize("NFKD").toUpperCase().toLowerCase().replaceAll("ς", "σ");
  const unaccented = lowerCase.replace(/[\u0300-\u036f]/g, "");
  return unaccented.replace(/\s+/g, " ").trim();
}

export const namePrefix = (name: string): string => [...folded(name)].slice(0, NAME_LENGTH).join("");

/** Its sort keys are the ids of the customers who have that email. */
export const emailList = (email: string): string => `search#email#${digest(folded(email), 32)}`;

/** Its one sort key is the record that the id leads to. */
export const aliasList = (id: string): string => `search#id#${id}`;

export const alias = (id: string, ref: Ref): SearchItem => ({ pk: aliasList(id), sk: ref });

export const standingList = (standing: Standing): string => `search#standing#${standing}`;

export const planPrefix = (planKey: string): string => `${digest(planKey, 12)}#`;

export const standingOf = ({ status, suspended }: SubscriptionSnapshot): Standing => (suspended ? "suspended" : status);

/** The app and Stripe may each know another address, and a customer may write from either. */
export function emailsOf({ snapshot, profile }: CustomerRecord): string[] {
  const emails = [snapshot?.email, profile?.contact?.email].flatMap((email) => (email ? folded(email) : []));
  return [...new Set(emails)];
}

export function customerItems(id: string, customer: CustomerRecord): SearchItem[] {
  if (customer.erased) return [];
  const keys = emailsOf(customer).map((email) => ({ pk: emailList(email), sk: id }));
  const name = namePrefix(customer.snapshot?.name ?? "");
  if (!name) return keys;
  const [first = { pk: `search#unaddressed#${digest(id, 32)}`, sk: id }, ...others] = keys;
  return [{ ...first, index: { pk: shardOf(NAME_LIST, id), sk: `${name}\u0001${digest(id, 12)}` } }, ...others];
}

export function subscriptionItems(id: string, { snapshot }: SubscriptionRecord): SearchItem[] {
  if (!snapshot) return [];
  const index = { pk: shardOf(standingList(standingOf(snapshot)), id), sk: planPrefix(snapshot.planKey) + id };
  return [{ ...alias(snapshot.id, refOf(subscriptions.kind, id)), index }];
}

export const purchaseItems = (id: string, { snapshot }: SessionRecord): SearchItem[] =>
  snapshot ? [alias(snapshot.id, refOf(sessions.kind, id))] : [];

export function paymentItems(id: string, { refunds, snapshots }: PaymentRecord): SearchItem[] {
  const ref = refOf(payments.kind, id);
  const ofDisputes = Object.values(snapshots).flatMap(({ id: localId, stripeDisputeId }) => [
    alias(localId, ref),
    { ...alias(stripeDisputeId, ref), index: { pk: shardOf(DISPUTE_LIST, stripeDisputeId), sk: stripeDisputeId } },
  ]);
  return [...Object.keys(refunds).map((refundId) => alias(refundId, ref)), ...ofDisputes];
}
