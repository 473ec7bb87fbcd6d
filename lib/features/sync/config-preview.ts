// What a config that is not deployed yet would do to access. Each customer's records are derived again under it, as a
// deploy would, on a commit that is never committed.

import { isDeepStrictEqual } from "node:util";
import { accessOf } from "../../billing/access/access.ts";
import { NO_HOLDINGS } from "../../billing/access/holdings.ts";
import { type Loss, lossesBetween } from "../../billing/access/losses.ts";
import { namesIn } from "../../billing/attention/concerns.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import { parseRef, type Ref, refOf, shardsOf } from "../../engine/store/keys.ts";
import { indexPage } from "../../engine/store/reading.ts";
import { directoryOf } from "../../engine/store/tables.ts";
import { refresh } from "../../pipeline/projection/refresh.ts";
import { EVIDENCE, type Pointer } from "../../pipeline/records/pointers.ts";
import { customers, subscriptions } from "../../pipeline/records/records.ts";

export type Rules = Pick<
  Catalogue,
  "revision" | "entitlements" | "products" | "defaultProduct" | "identity" | "access"
>;

export interface Loser {
  /** Null stands for everyone who has only the default product. */
  customerId: string | null;
  /** It is a Stripe id that stood in for an app id, and what it held passes to the app id that the config finds. */
  isStandIn: boolean;
  losses: Loss[];
}

export interface Preview {
  losers: Loser[];
  /** A price appears once for each granting subscription on which it would match no product. */
  unknownPrices: string[];
}

export interface PreviewPage extends Preview {
  checked: number;
  next: string | null;
}

const CUSTOMERS_PER_PAGE = 200;

async function unknownPricesOf(commit: Commit, subscriptionId: string): Promise<string[]> {
  const { concerns } = await commit.peek(subscriptions, subscriptionId);
  return namesIn(concerns.find(({ kind }) => kind === "unknown_price")?.detail);
}

async function previewCustomer(context: Context, candidate: Catalogue, customerId: string): Promise<Preview> {
  const { catalogue } = context.settings;
  const settings = { ...context.settings, catalogue: candidate };
  const commit = new Commit({ ...context, settings }, { source: { provider: "guapocado" } });
  const customer = await commit.peek(customers, customerId);
  const { holdings, isPayer } = customer;
  if (!holdings.subscriptions.length && !holdings.grants.length && !Object.keys(holdings.openingCredits).length) {
    return { losers: [], unknownPrices: [] };
  }
  let refs: Ref[] = holdings.subscriptions.map(({ id }) => refOf("subscription", id));
  if (!isDeepStrictEqual(catalogue.identity, candidate.identity)) {
    const owned = (await commit.list<Pointer>(refOf("customer", customerId), EVIDENCE)).map(({ ref }) => ref);
    // Twice, because one object's claim decides whose the payer's others are.
    refs = [...owned, ...owned];
  }
  await refresh(commit, { kind: "refresh", refs });
  const refreshed = await commit.peek(customers, customerId);
  const losses = lossesBetween(
    accessOf(catalogue, holdings, commit.now),
    accessOf(candidate, refreshed.holdings, commit.now),
  );
  const hasHeir = commit.edits(customers).some(({ id }) => id !== customerId);
  const unknownPrices: string[] = [];
  for (const { id } of holdings.subscriptions) unknownPrices.push(...(await unknownPricesOf(commit, id)));
  return { losers: losses.length ? [{ customerId, isStandIn: isPayer && hasHeir, losses }] : [], unknownPrices };
}

export async function previewConfig(context: Context, rules: Rules, after: string | undefined): Promise<PreviewPage> {
  const { catalogue } = context.settings;
  const candidate = { ...catalogue, ...rules };
  const now = context.clock.now();
  const request = { pks: shardsOf(directoryOf("customer")), after, limit: CUSTOMERS_PER_PAGE };
  const { rows, next } = await indexPage(context.store, request);
  const losses = after
    ? []
    : lossesBetween(accessOf(catalogue, NO_HOLDINGS, now), accessOf(candidate, NO_HOLDINGS, now));
  const previews: Preview[] = [
    { losers: losses.length ? [{ customerId: null, isStandIn: false, losses }] : [], unknownPrices: [] },
  ];
  await concurrently(rows.entries(), 16, async ([n, { key }]) => {
    previews[n + 1] = await previewCustomer(context, candidate, parseRef(key.pk as Ref).id);
  });
  return {
    losers: previews.flatMap(({ losers }) => losers),
    unknownPrices: previews.flatMap(({ unknownPrices }) => unknownPrices),
    checked: rows.length,
    next: next ?? null,
  };
}
