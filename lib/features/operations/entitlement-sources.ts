// Where each of a customer's entitlements comes from.

import { hasFeature, limitOf } from "../../billing/access/access.ts";
import type { Holdings } from "../../billing/access/holdings.ts";
import { contributionsTo } from "../../billing/access/plans.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { own, sum } from "../../billing/common/collections.ts";
import { balanceOf } from "../../billing/usage/meter.ts";
import type { Grant } from "../../billing/wire/wire.ts";
import type { SessionRecord } from "../../pipeline/records/records.ts";
import type { Listed } from "../customers/lists.ts";
import { type Account, meterOf } from "../usage/meters.ts";
import type { EntitlementSource, EntitlementView } from "./views.ts";

type Type = EntitlementView["type"];

const GRANT_OF_TYPE = { feature: "feature", limit: "limit_increment", meter: "meter_credit" } as const;

function fromPlans(catalogue: Catalogue, holdings: Holdings, key: string, now: number): EntitlementSource[] {
  return contributionsTo(catalogue, holdings, key, now).flatMap(
    ({ productKey, value, source }): EntitlementSource[] => {
      if (!value) return [];
      const amount = value === true || value.included === "unlimited" ? null : value.included;
      if (source.kind !== "subscription") return [{ kind: "default", productKey, stripeId: null, amount }];
      return [{ kind: "subscription", productKey, stripeId: source.subscription.id, amount }];
    },
  );
}

/** Only the latest purchases are read. Whatever else the customer's total holds comes from earlier ones. */
function fromPurchases(
  holdings: Holdings,
  latest: Listed<SessionRecord>[],
  key: string,
  type: Type,
): EntitlementSource[] {
  const amountIn = (grants: readonly Grant[]): number =>
    grants.find(({ entitlementKey, grantType }) => entitlementKey === key && grantType === GRANT_OF_TYPE[type])
      ?.amount ?? 0;
  const listed = latest.map(({ held, snapshot, stripeId }) => ({
    productKey: snapshot.productKey,
    stripeId,
    amount: amountIn(held),
  }));
  const earlier = amountIn(holdings.grants) - sum(listed.map(({ amount }) => amount));
  return [...listed, { productKey: null, stripeId: null, amount: earlier }]
    .filter(({ amount }) => amount > 0)
    .map((source) => ({ kind: "purchase", ...source, ...(type === "feature" && { amount: null }) }));
}

function fromOperators({ openingCredits, limits }: Holdings, key: string, type: Type): EntitlementSource[] {
  const amount = { feature: 0, meter: own(openingCredits, key), limit: own(limits, key)?.purchased }[type];
  const kind = type === "meter" ? "opening_credits" : "setting";
  return amount ? [{ kind, productKey: null, stripeId: null, amount }] : [];
}

function fromMoves({ spentElsewhere }: Holdings, key: string): EntitlementSource[] {
  const spent = own(spentElsewhere, key);
  return spent ? [{ kind: "spent_elsewhere", productKey: null, stripeId: null, amount: -spent }] : [];
}

export function explainEntitlements(
  catalogue: Catalogue,
  account: Account,
  latest: Listed<SessionRecord>[],
): EntitlementView[] {
  const { holdings } = account.customer;
  return Object.entries(catalogue.entitlements).map(([key, { type }]) => {
    const meter = type === "meter" ? balanceOf(meterOf(account, key).meter) : null;
    const value =
      meter?.balance ??
      (type === "limit"
        ? limitOf(catalogue, holdings, key, account.now).limit
        : hasFeature(catalogue, holdings, key, account.now));
    const sources = [
      ...fromPlans(catalogue, holdings, key, account.now),
      ...fromPurchases(holdings, latest, key, type),
      ...fromOperators(holdings, key, type),
      ...fromMoves(holdings, key),
    ];
    return { key, type, value, consumed: meter?.consumed ?? null, sources };
  });
}
