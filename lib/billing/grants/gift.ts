// What a grant through the API gives, and how it enters and leaves a customer's holdings.

import { type Holdings, movedTotals, withExtra } from "../access/holdings.ts";
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
import { own } from "../common/collections.ts";
import { DAY_MS } from "../common/time.ts";
import { GRANT_TYPES, grantsOf, isOneTime } from "../purchases/order.ts";
import type { Grant } from "../wire/wire.ts";

/** Either `key` or `productKey` is given. Times are epoch milliseconds. */
export interface GrantRequest {
  key: string | null;
  amount: number | null;
  productKey: string | null;
  expiresAt: number | null;
}

/** It is fixed when the grant is made, so a later change of the config rewrites nothing but a plan. */
export interface Gift {
  grants: Grant[];
  /** A recurring product, which acts as a subscription to it. */
  planKey: string | null;
  startsAt: number;
  endsAt: number | null;
}

export function giftOf(catalogue: Catalogue, { key, amount, productKey, expiresAt }: GrantRequest, now: number): Gift {
  const gift: Gift = { grants: [], planKey: null, startsAt: now, endsAt: expiresAt };
  const definition = key === null ? undefined : own(catalogue.entitlements, key);
  if (definition) {
    return {
      ...gift,
      grants: [{ entitlementKey: key as string, grantType: GRANT_TYPES[definition.type], amount: amount ?? 1 }],
    };
  }
  const product = findProduct(catalogue, productKey);
  if (!isOneTime(product)) return { ...gift, planKey: productKey };
  const ownEnd = product.expiresAfterDays ? now + product.expiresAfterDays * DAY_MS : null;
  return { ...gift, grants: grantsOf(catalogue, product, 1), endsAt: expiresAt ?? ownEnd };
}

/** A lasting gift joins the customer's totals. Any other stands by itself. */
export const isLasting = ({ planKey, endsAt }: Gift): boolean => planKey === null && endsAt === null;

export function withGift(holdings: Holdings, id: string, gift: Gift): Holdings {
  const { grants, planKey, startsAt, endsAt: expiresAt } = gift;
  if (isLasting(gift)) return { ...holdings, granted: movedTotals(holdings.granted ?? [], [], grants) };
  return withExtra(holdings, id, {
    id,
    source: "grant",
    startsAt,
    expiresAt,
    grants,
    ...(planKey && { productKey: planKey }),
  });
}

/** `kept` is what was spent of a lasting gift's credits, which stays in the totals. */
export function withoutGift(holdings: Holdings, id: string, gift: Gift, kept: readonly Grant[]): Holdings {
  if (!isLasting(gift)) return withExtra(holdings, id, null);
  return { ...holdings, granted: movedTotals(holdings.granted ?? [], gift.grants, kept) };
}
