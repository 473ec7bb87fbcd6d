// Where each of a customer's entitlements comes from.

import { hasFeature, limitOf } from "../../billing/access/access.ts";
import { type Holdings, liveExtras, totalOf } from "../../billing/access/holdings.ts";
import { type Contribution, contributionsTo } from "../../billing/access/plans.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { own, sum } from "../../billing/common/collections.ts";
import { isoOrNull } from "../../billing/common/time.ts";
import { balanceOf } from "../../billing/usage/meter.ts";
import type { CustomerGrant } from "../../billing/wire/usage.ts";
import type { Grant } from "../../billing/wire/wire.ts";
import type { SessionRecord } from "../../pipeline/records/records.ts";
import type { Listed } from "../customers/lists.ts";
import { type Account, meterOf } from "../usage/meters.ts";
import type { EntitlementSource, EntitlementView } from "./views.ts";

/** Only the latest purchases and grants are read. Whatever else the customer's totals hold comes from earlier ones. */
export interface Latest {
  purchases: Listed<SessionRecord>[];
  grants: CustomerGrant[];
}

type Source = Pick<EntitlementSource, "kind" | "amount"> & Partial<EntitlementSource>;
type Counted = Source & { amount: number };
type AmountIn = (grants: readonly Grant[]) => number;

const GRANT_OF_TYPE = { feature: "feature", limit: "limit_increment", meter: "meter_credit" } as const;

const BLANK = { productKey: null, stripeId: null, id: null, expiresAt: null };

function fromPlan({ productKey, value, source }: Contribution): Source[] {
  if (!value) return [];
  const given = { productKey, amount: value === true || value.included === "unlimited" ? null : value.included };
  switch (source.kind) {
    case "default":
      return [{ kind: "default", ...given }];
    case "subscription":
      return [{ kind: "subscription", ...given, stripeId: source.subscription.id }];
    case "grant":
      return [{ kind: "grant", ...given, id: source.grant.id, expiresAt: isoOrNull(source.grant.expiresAt) }];
    case "contract":
      return [{ kind: "contract", ...given, expiresAt: isoOrNull(source.contract.endsAt) }];
  }
}

const purchaseSource = ({ snapshot, stripeId }: Listed<SessionRecord>): Partial<Source> => ({
  productKey: snapshot.productKey,
  stripeId,
  id: snapshot.id,
});

function withEarlier(kind: Source["kind"], listed: Counted[], total: number): Counted[] {
  return [...listed, { kind, amount: total - sum(listed.map(({ amount }) => amount)) }];
}

function lastingPurchases(holdings: Holdings, { purchases }: Latest, amountIn: AmountIn): Counted[] {
  const listed = purchases.map((purchase): Counted => {
    const lasting = purchase.held.filter(({ expiresAt }) => expiresAt === undefined);
    return { ...purchaseSource(purchase), kind: "purchase", amount: amountIn(lasting) };
  });
  return withEarlier("purchase", listed, amountIn(holdings.grants));
}

function lastingGrants(holdings: Holdings, { grants }: Latest, key: string, amountIn: AmountIn): Counted[] {
  const lasting = grants.filter((grant) => grant.key === key && grant.status === "active" && !grant.expiresAt);
  const listed = lasting.map(({ id, amount }): Counted => ({ kind: "grant", id, amount: amount ?? 1 }));
  return withEarlier("grant", listed, amountIn(holdings.granted ?? []));
}

function expiring({ customer, now }: Account, { purchases }: Latest, amountIn: AmountIn): Counted[] {
  return liveExtras(customer.holdings, now).map((extra) => {
    const [id = null] = extra.id.split("#");
    const purchase = purchases.find(({ snapshot }) => snapshot.id === id);
    const given = { kind: extra.source, amount: amountIn(extra.grants), expiresAt: isoOrNull(extra.expiresAt) };
    return { id, ...(purchase && purchaseSource(purchase)), ...given };
  });
}

function fromOperators(catalogue: Catalogue, account: Account, key: string, type: EntitlementView["type"]): Counted {
  const { holdings } = account.customer;
  if (type === "meter") return { kind: "opening_credits", amount: own(holdings.openingCredits, key) ?? 0 };
  return { kind: "setting", amount: limitOf(catalogue, holdings, key, account.now).purchased };
}

function sourcesOf(
  catalogue: Catalogue,
  account: Account,
  latest: Latest,
  key: string,
  type: EntitlementView["type"],
): Source[] {
  const { holdings } = account.customer;
  const amountIn: AmountIn = (grants) => totalOf(grants, GRANT_OF_TYPE[type], key);
  const added = [
    ...expiring(account, latest, amountIn),
    ...lastingPurchases(holdings, latest, amountIn),
    ...lastingGrants(holdings, latest, key, amountIn),
    fromOperators(catalogue, account, key, type),
  ].filter(({ amount }) => amount > 0);
  const spent = own(holdings.spentElsewhere, key);
  return [
    ...contributionsTo(catalogue, holdings, key, account.now).flatMap(fromPlan),
    ...added.map((source) => (type === "feature" ? { ...source, amount: null } : source)),
    ...(spent ? [{ kind: "spent_elsewhere" as const, amount: -spent }] : []),
  ];
}

export function explainEntitlements(catalogue: Catalogue, account: Account, latest: Latest): EntitlementView[] {
  const { holdings } = account.customer;
  return Object.entries(catalogue.entitlements).map(([key, { type }]) => {
    const sources = sourcesOf(catalogue, account, latest, key, type).map((source) => ({ ...BLANK, ...source }));
    const view = { key, type, consumed: null, sources, balance: null };
    if (type === "feature") return { ...view, value: hasFeature(catalogue, holdings, key, account.now) };
    if (type === "limit") return { ...view, value: limitOf(catalogue, holdings, key, account.now).limit };
    const balance = balanceOf(meterOf(account, key).meter);
    return { ...view, value: balance.balance, consumed: balance.consumed, balance };
  });
}
