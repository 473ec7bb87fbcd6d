// Who would lose access under a config that is not deployed yet. Each customer's records are derived again under it,
// as a deploy would, on a unit that is never committed.
import { isDeepStrictEqual } from "node:util";
import { type Access, accessOf, NO_HOLDINGS } from "../../billing/access.ts";
import type { Catalogue } from "../../billing/catalogue.ts";
import { own } from "../../billing/records.ts";
import { concurrently } from "../concurrently.ts";
import type { Context } from "../ports.ts";
import { refresh } from "../projection/refresh.ts";
import { Unit } from "../projection/unit.ts";
import { parseRef, type Ref, refOf, shardsOf } from "../table/keys.ts";
import { EVIDENCE } from "../table/pointers.ts";
import { indexPage, type Page } from "../table/reading.ts";
import { customers, directoryOf } from "../table/records.ts";

export type Rules = Pick<Catalogue, "revision" | "entitlements" | "products" | "defaultProduct" | "identity">;

export interface Loss {
  key: string;
  before: boolean | number;
  /** Null when the entitlement itself is gone. */
  after: boolean | number | null;
}

export interface Loser {
  /** Null stands for everyone who has only the default product. */
  customerId: string | null;
  /** It is a Stripe id that stood in for an app id, and what it held passes to the app id that the config finds. */
  isStandIn: boolean;
  losses: Loss[];
}

const CUSTOMERS_PER_PAGE = 200;

const amountOf = (held: Access[string]): boolean | number =>
  typeof held === "boolean" ? held : "limit" in held ? held.limit : held.included + held.credits;

function lossesBetween(was: Access, is: Access): Loss[] {
  return Object.entries(was).flatMap(([key, held]): Loss[] => {
    const kept = own(is, key);
    const [before, after] = [amountOf(held), kept === undefined ? null : amountOf(kept)];
    return Number(after) < Number(before) ? [{ key, before, after }] : [];
  });
}

async function previewCustomer(context: Context, candidate: Catalogue, customerId: string): Promise<Loser | null> {
  const { catalogue } = context.settings;
  const settings = { ...context.settings, catalogue: candidate };
  const unit = new Unit({ ...context, settings }, { source: { provider: "guapocado" } });
  const customer = await unit.peek(customers, customerId);
  const { holdings, isPayer } = customer;
  if (!holdings.subscriptions.length && !holdings.grants.length && !Object.keys(holdings.openingCredits).length) {
    return null;
  }
  let refs: Ref[] = holdings.subscriptions.map(({ id }) => refOf("subscription", id));
  if (!isDeepStrictEqual(catalogue.identity, candidate.identity)) {
    const owned = (await unit.pointers(refOf("customer", customerId), EVIDENCE)).map(({ ref }) => ref);
    // Twice, because one object's claim decides whose the payer's others are.
    refs = [...owned, ...owned];
  }
  await refresh(unit, { kind: "refresh", refs });
  const losses = lossesBetween(accessOf(catalogue, holdings), accessOf(candidate, customer.holdings));
  const hasHeir = [...unit.staleCustomers.keys()].some((id) => id !== customerId);
  return losses.length ? { customerId, isStandIn: isPayer && hasHeir, losses } : null;
}

export async function previewConfig(
  context: Context,
  rules: Rules,
  after: string | undefined,
): Promise<Page<Loser> & { checked: number }> {
  const { catalogue } = context.settings;
  const candidate = { ...catalogue, ...rules };
  const request = { pks: shardsOf(directoryOf("customer")), after, limit: CUSTOMERS_PER_PAGE };
  const { rows, next } = await indexPage(context.store, request);
  const losses = after ? [] : lossesBetween(accessOf(catalogue, NO_HOLDINGS), accessOf(candidate, NO_HOLDINGS));
  const losers: (Loser | null)[] = [losses.length ? { customerId: null, isStandIn: false, losses } : null];
  await concurrently(rows.entries(), 16, async ([n, { key }]) => {
    losers[n + 1] = await previewCustomer(context, candidate, parseRef(key.pk as Ref).id);
  });
  return { rows: losers.filter((loser) => loser !== null), next, checked: rows.length };
}
