// Finds what any id names: the app's, Stripe's, or billhook's own.

import { own } from "../../billing/common/collections.ts";
import { isCustomerId } from "../../billing/customers/ownership.ts";
import type { AuditLog } from "../../billing/wire/audit.ts";
import type { Context } from "../../engine/ports.ts";
import { parseRef, type Ref, refOf, shardsOf } from "../../engine/store/keys.ts";
import { getOne, indexPage } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { directoryOf, readRecord } from "../../engine/store/tables.ts";
import { customers, invoices } from "../../pipeline/records/records.ts";
import { auditKey, isAuditId } from "../audit/entries.ts";
import { grants } from "../usage/grants.ts";
import { PERIOD_DIRECTORY } from "../usage/periods.ts";
import { recordOfAlias } from "./aliases.ts";
import { ownerOfEntry, readEntry } from "./entries.ts";
import { findInLedger } from "./ledger-ids.ts";
import { findByStripeId } from "./owners.ts";
import type { Match } from "./views.ts";

type Finder = (store: ReadStore, id: string) => Promise<Match | null>;

const KIND_OF_PREFIX: Readonly<Record<string, Match["kind"]>> = {
  sub: "subscription",
  pur: "purchase",
  inv: "invoice",
  ntc: "notice",
  re: "refund",
  pyr: "refund",
  ref: "refund",
  ctr: "contract",
  per: "usage_period",
};

/** Something that is stored within or under another record. */
async function matchThrough(store: ReadStore, id: string, ref: string | null | undefined): Promise<Match | null> {
  if (!ref) return null;
  const holder = parseRef(ref as Ref);
  const kind = own(KIND_OF_PREFIX, id.split("_")[0] as string) ?? "dispute";
  if (holder.kind === customers.kind) return { kind, id, customerId: holder.id };
  return { kind, id, customerId: (await findByStripeId(store, holder.id))?.customerId ?? null };
}

async function findListed(store: ReadStore, id: string, list: string, sk: string): Promise<Match | null> {
  const { rows } = await indexPage(store, { pks: shardsOf(list), from: sk, to: sk, limit: 1 });
  return matchThrough(store, id, rows[0]?.key.pk);
}

const findPeriod: Finder = async (store, id) =>
  id.startsWith("per_") ? findListed(store, id, PERIOD_DIRECTORY, id) : null;

const findChange: Finder = async (store, id) => {
  const entry = isAuditId(id) ? (await getOne<AuditLog>(store, auditKey(id)))?.data : undefined;
  return entry ? { kind: "audit_entry", id, customerId: entry.customerId } : null;
};

const findByAlias: Finder = async (store, id) => matchThrough(store, id, await recordOfAlias(store, id));

/** Invoices are listed by the digest in which their own ids end. */
const findInvoice: Finder = async (store, id) => {
  const [, ending] = /^inv_([0-9a-f]{24})$/.exec(id) ?? [];
  return ending ? findListed(store, id, directoryOf(invoices.kind), ending) : null;
};

/** One who has only spent the default product's allowance has a meter, and no record. */
export async function isStored(store: ReadStore, customerId: string): Promise<boolean> {
  const items = await store.query({ pk: refOf(customers.kind, customerId), limit: 1 });
  return items.length > 0;
}

const findCustomer: Finder = async (store, id) =>
  (await isStored(store, id)) ? { kind: "customer", id, customerId: id } : null;

const findGrant: Finder = async (store, id) => {
  const { grant } = await readRecord(store, grants, id);
  return grant && { kind: "grant", id, customerId: grant.customerId };
};

/** A Stripe id that once stood in for an app id has a customer's record too, so Stripe's objects come first. */
const FINDERS: readonly Finder[] = [
  findByStripeId,
  findCustomer,
  findByAlias,
  findInvoice,
  findGrant,
  findPeriod,
  findChange,
  findInLedger,
];

export async function findById(context: Context, id: string): Promise<Match | null> {
  const { store } = context;
  if (!isCustomerId(id)) return null;
  const matches = (await Promise.all(FINDERS.map((find) => find(store, id)))).filter((match) => match !== null);
  const match = matches.find(({ customerId }) => customerId !== null) ?? matches[0] ?? null;
  if (match?.kind !== "event" || match.customerId !== null) return match;
  return { ...match, customerId: await ownerOfEntry(context, await readEntry(store, match.id)) };
}
