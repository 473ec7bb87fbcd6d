// A backfill's dry run: which payers would end with no app id or an unknown price. Any object of a payer's may name
// its owner, so a note is kept on each until all is read.

import { isDeepStrictEqual } from "node:util";
import { type Catalogue, matchPrice } from "../../billing/catalogue/catalogue.ts";
import { recallMatch } from "../../billing/catalogue/price-memory.ts";
import { groupBy } from "../../billing/common/collections.ts";
import { namedOwner } from "../../billing/customers/ownership.ts";
import type { Fact, LineItem, SaleState } from "../../billing/facts/facts.ts";
import { isMatched, matchOrder, statedKey } from "../../billing/purchases/order.ts";
import { mayBePurchase } from "../../billing/purchases/sale.ts";
import { isGranting } from "../../billing/subscriptions/status.ts";
import type { Metadata } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { startingWith } from "../../engine/store/keys.ts";
import { getAll, itemPage } from "../../engine/store/reading.ts";
import { readRecords } from "../../engine/store/tables.ts";
import { payers, prices } from "../../pipeline/records/records.ts";
import type { Reading } from "./imports.ts";
import type { Step, StepResult } from "./jobs.ts";
import { type Finding, type Job, notesExpiry, notesOf } from "./jobs.ts";

interface Note {
  isNamed: boolean;
  /** It has a subscription that grants, or a paid purchase. */
  pays: boolean;
  /** Prices, and for a purchase with no line items its session. */
  unknown: string[];
  /** The names of its metadata, one of which may hold the app id. */
  keys: string[];
}

const BLANK: Note = { isNamed: false, pays: false, unknown: [], keys: [] };
const PAYERS = "payer#";
const NAMES_KEPT = 10;
const PAYERS_PER_STEP = 200;

const union = (a: string[], b: string[]): string[] => [...new Set([...a, ...b])].sort().slice(0, NAMES_KEPT);

const merge = (a: Note, b: Note): Note => ({
  isNamed: a.isNamed || b.isNamed,
  pays: a.pays || b.pays,
  unknown: union(a.unknown, b.unknown),
  keys: union(a.keys, b.keys),
});

async function unknownPrices(commit: Commit, items: LineItem[]): Promise<string[]> {
  const unknown: string[] = [];
  for (const { price } of items) {
    if (matchPrice(commit.catalogue, price)) continue;
    if (!recallMatch((await commit.peek(prices, price.id)).memory, commit.catalogue)) unknown.push(price.id);
  }
  return unknown;
}

function saleOf(catalogue: Catalogue, fact: Fact): SaleState | null {
  if (fact.kind === "session" || fact.kind === "paymentIntent") return fact.observation.state;
  if (fact.kind !== "invoice" || !fact.sale) return null;
  // A one-off invoice can name its payer's owner, whatever it bought.
  return !fact.sale.subscriptionId || mayBePurchase(catalogue, fact.sale) ? fact.sale : null;
}

async function noteOn(
  commit: Commit,
  fact: Fact,
  lineItems: LineItem[] | null,
): Promise<[payerId: string, Note] | null> {
  const naming = (metadata: Metadata, reference: string | null = null): Note => ({
    ...BLANK,
    isNamed: namedOwner(commit.catalogue.identity, [metadata], reference) !== null,
    keys: Object.keys(metadata),
  });
  if (fact.kind === "payer") return [fact.id, naming(fact.observation.state.metadata)];
  if (fact.kind === "subscription") {
    const { payerId, metadata, status, items } = fact.observation.state;
    const pays = isGranting(status);
    return [payerId, { ...naming(metadata), pays, unknown: pays ? await unknownPrices(commit, items) : [] }];
  }
  const sale = saleOf(commit.catalogue, fact);
  if (!sale) return null;
  const order = matchOrder(commit.catalogue, sale, lineItems, null);
  const isPaid = sale.isPurchase && sale.status === "paid";
  // An invoice or a PaymentIntent that names no product, and matches none, may be for something else.
  const pays = isPaid && (!sale.source || isMatched(order) || statedKey(sale) !== undefined);
  const unmatched = sale.source ? [] : order.lines.flatMap((line) => (line.productKey === null ? line.price.id : []));
  const unknown = unmatched.length || isMatched(order) ? unmatched : [fact.id];
  return [
    sale.payerId ?? fact.id,
    { ...naming(sale.metadata, sale.clientReferenceId), pays, unknown: pays ? unknown : [] },
  ];
}

export async function takeNotes(commit: Commit, job: Job, readings: Reading[]): Promise<void> {
  const taken: [string, Note][] = [];
  for (const { fact, lineItems } of readings) {
    const note = fact && (await noteOn(commit, fact, lineItems));
    if (note) taken.push(note);
  }
  const byPayer = [...groupBy(taken, ([payerId]) => payerId)].map(([payerId, notes]) => ({
    key: { pk: notesOf(job.id), sk: PAYERS + payerId },
    notes: notes.map(([, note]) => note),
  }));
  const stored = await getAll<Note>(
    commit.store,
    byPayer.map(({ key }) => key),
  );
  for (const [n, { key, notes }] of byPayer.entries()) {
    const before = stored[n]?.data ?? BLANK;
    const note = notes.reduce(merge, before);
    if (!isDeepStrictEqual(note, before)) commit.put(key, note, notesExpiry(commit.now));
  }
}

export async function countPayers({ commit: { store }, job }: Step): Promise<StepResult> {
  const request = { pks: [notesOf(job.id)], ...startingWith(PAYERS), after: job.cursor.after, limit: PAYERS_PER_STEP };
  const { rows, next } = await itemPage<Note>(store, request);
  const paying = rows.filter(({ data }) => data.pays).map(({ sk, data }) => ({ id: sk.slice(PAYERS.length), ...data }));
  const records = await readRecords(
    store,
    payers,
    paying.map(({ id }) => id),
  );
  const findings: Finding[] = [];
  for (const [n, { id, isNamed, keys, unknown }] of paying.entries()) {
    const isLinked = (records[n]?.owner?.basis ?? "stripe") !== "stripe";
    if (!isNamed && !isLinked) findings.push({ problem: "no_app_id", id, detail: keys.join(", ") || null });
    if (unknown.length) findings.push({ problem: "unknown_price", id, detail: unknown.join(", ") });
  }
  return { read: paying.length, findings, added: [], next: next ? { after: next } : null };
}
