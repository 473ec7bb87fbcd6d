// Which products apply to a customer, and what each of them gives of an entitlement.
import { type Catalogue, findProduct, leadingProductKey, rankOfProduct } from "../catalogue/catalogue.ts";
import type { Allowance, Product } from "../catalogue/config.ts";
import { own, sum } from "../common/collections.ts";
import {
  type Extra,
  type HeldContract,
  type HeldSubscription,
  type Holdings,
  liveContract,
  liveExtras,
} from "./holdings.ts";

/** Why a product applies. A contract goes by the periods of the current subscription, if there is one. */
export type Source =
  | { kind: "subscription"; subscription: HeldSubscription }
  | { kind: "default" }
  | { kind: "grant"; grant: Extra }
  | { kind: "contract"; contract: HeldContract; subscription: HeldSubscription | null };

export interface HeldProduct {
  product: Product;
  quantity: number;
  source: Source;
}

/** What one product gives of one entitlement. An allowance is already that of the trial, and of all the seats. */
export interface Contribution {
  /** Null for a contract's own value. */
  productKey: string | null;
  value: boolean | Allowance;
  source: Source;
}

/** The current one comes first: they go by the catalogue's order of their plans, and then newest first. */
export function grantingSubscriptions(catalogue: Catalogue, holdings: Holdings, now: number): HeldSubscription[] {
  const rankOf = ({ items }: HeldSubscription): number => {
    const productKeys = items.map(({ productKey }) => productKey);
    return rankOfProduct(catalogue, leadingProductKey(catalogue, productKeys));
  };
  const granting = holdings.subscriptions.filter(({ suspendsAt }) => now < (suspendsAt ?? Number.POSITIVE_INFINITY));
  return granting.sort((a, b) => rankOf(a) - rankOf(b));
}

function heldProduct(
  catalogue: Catalogue,
  key: string | null | undefined,
  source: Source,
  quantity = 1,
): HeldProduct[] {
  const product = findProduct(catalogue, key);
  return product ? [{ product, quantity, source }] : [];
}

function contractSource(
  catalogue: Catalogue,
  holdings: Holdings,
  now: number,
): Extract<Source, { kind: "contract" }> | null {
  const contract = liveContract(holdings, now);
  if (!contract) return null;
  return { kind: "contract", contract, subscription: grantingSubscriptions(catalogue, holdings, now)[0] ?? null };
}

const isAddOn = ({ product }: HeldProduct): boolean => product.addOn === true;

/** The seats that are paid for, which a contract's base plan takes over. */
function seatsOf(subscribed: readonly HeldProduct[]): number {
  const perSeat = subscribed.filter((each) => !isAddOn(each) && each.product.pricing?.type === "per_seat");
  return perSeat.length ? sum(perSeat.map(({ quantity }) => quantity)) : 1;
}

/** All but the default product. A contract's base plan stands in for the plans that are subscribed to. */
function heldProducts(catalogue: Catalogue, holdings: Holdings, now: number): HeldProduct[] {
  const subscribed = grantingSubscriptions(catalogue, holdings, now).flatMap((subscription) =>
    subscription.items.flatMap(({ productKey, quantity }) =>
      heldProduct(catalogue, productKey, { kind: "subscription", subscription }, quantity),
    ),
  );
  const granted = liveExtras(holdings, now).flatMap((grant) =>
    heldProduct(catalogue, grant.productKey, { kind: "grant", grant }),
  );
  const source = contractSource(catalogue, holdings, now);
  const base = source ? heldProduct(catalogue, source.contract.basePlanKey, source, seatsOf(subscribed)) : [];
  return base.length ? [...base, ...subscribed.filter(isAddOn), ...granted] : [...subscribed, ...granted];
}

function contributionOf({ product, quantity, source }: HeldProduct, key: string): Contribution[] {
  const value = own(product.entitlements, key);
  if (value === undefined) return [];
  if (typeof value === "boolean") return [{ productKey: product.key, value, source }];
  const isTrial = source.kind === "subscription" && source.subscription.isTrial;
  const { included } = (isTrial && value.trial) || value;
  const seats = product.pricing?.type === "per_seat" && value.perSeat !== false ? quantity : 1;
  const allowance: Allowance = {
    ...value,
    included: included === "unlimited" ? included : included * seats,
    ...(value.rollover && { rollover: { max: value.rollover.max * seats } }),
  };
  return [{ productKey: product.key, value: allowance, source }];
}

/** A plan displaces the default product's features, and those of its limits and meters that the plan mentions. */
function defaultApplies(catalogue: Catalogue, plans: HeldProduct[], key: string): boolean {
  if (own(catalogue.entitlements, key)?.type === "feature") return plans.length === 0;
  return plans.every(({ product }) => own(product.entitlements, key) === undefined);
}

/** A contract's value replaces the plans'. It keeps the rest of the leading plan's allowance, such as its overage. */
function underContract(
  fromPlans: Contribution[],
  source: Extract<Source, { kind: "contract" }>,
  key: string,
): Contribution[] {
  const agreed = own(source.contract.entitlements, key);
  if (agreed === undefined) return fromPlans;
  const planned = fromPlans.map(({ value }) => value).find((value) => typeof value === "object");
  const value = typeof agreed === "boolean" ? agreed : { ...planned, ...agreed };
  return [{ productKey: null, value, source }];
}

export function contributionsTo(catalogue: Catalogue, holdings: Holdings, key: string, now: number): Contribution[] {
  const held = heldProducts(catalogue, holdings, now);
  const plans = held.filter((each) => !isAddOn(each));
  const fallback = defaultApplies(catalogue, plans, key)
    ? heldProduct(catalogue, catalogue.defaultProduct, { kind: "default" })
    : [];
  const alwaysAdds = (each: HeldProduct): boolean => isAddOn(each) || each.source.kind === "grant";
  const fromPlans = [...held.filter((each) => !alwaysAdds(each)), ...fallback].flatMap((each) =>
    contributionOf(each, key),
  );
  const added = held.filter(alwaysAdds).flatMap((each) => contributionOf(each, key));
  const contract = contractSource(catalogue, holdings, now);
  return [...(contract ? underContract(fromPlans, contract, key) : fromPlans), ...added];
}
