// Finds the Stripe price at which a product is sold, or says why there is none.
import type Stripe from "stripe";
import { type Catalogue, matchPrice, pushedProductId, yearlyLookupKey } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { chunks } from "../../../billing/common/collections.ts";
import {
  agrees,
  type Charge,
  chargeText,
  listedTerms,
  productsOnSale,
  type Terms,
  termsText,
} from "../../../billing/selling/prices.ts";
import { readPrice } from "../../../billing/stripe/read.ts";
import { concurrently } from "../../../engine/concurrently.ts";
import { unlessMissing } from "../common/stripe-calls.ts";

const LOOKUP_KEYS_PER_LIST = 10;
const MAX_REASONS = 5;
const PRODUCTS_AT_ONCE = 4;

export type PriceSearch =
  | { outcome: "found"; price: Stripe.Price }
  /** A purchase is known by its session's metadata, so it can be sold at the config's amount with no price. */
  | { outcome: "unlisted"; amount: number; currency: string }
  | { outcome: "refused"; problem: string };

export function chargeOf({ unit_amount, unit_amount_decimal, currency, recurring }: Stripe.Price): Charge {
  return {
    amount: unit_amount ?? (unit_amount_decimal ? Number(String(unit_amount_decimal)) : null),
    currency,
    recurrence: recurring ? { interval: recurring.interval, count: recurring.interval_count ?? 1 } : null,
    isMetered: recurring?.usage_type === "metered",
  };
}

/** In the order in which a price is matched to a product. A listed id that Stripe does not know comes with null. */
async function* candidatesOf(stripe: Stripe, product: Product): AsyncGenerator<[id: string, Stripe.Price | null]> {
  const { prices = [], lookupKeys = [], products = [] } = product.stripe ?? {};
  for (const id of prices) yield [id, await unlessMissing(stripe.prices.retrieve(id))];
  const hasYearly = product.pricing?.yearlyAmount !== undefined;
  const keys = new Set([...lookupKeys, product.key, ...(hasYearly ? [yearlyLookupKey(product.key)] : [])]);
  const lists: Stripe.PriceListParams[] = [
    ...chunks([...keys], LOOKUP_KEYS_PER_LIST).map((some) => ({ lookup_keys: some })),
    ...[...products, pushedProductId(product.key)].map((id) => ({ product: id, active: true })),
  ];
  for (const filter of lists) {
    const page = await unlessMissing(stripe.prices.list({ ...filter, limit: 100 }));
    for (const price of page?.data ?? []) yield [price.id, price];
  }
}

function objectionTo(catalogue: Catalogue, product: Product, terms: Terms, price: Stripe.Price): string | null {
  if (!price.active) return "is archived";
  const charge = chargeOf(price);
  if (!agrees(terms, charge)) return `is ${chargeText(charge)}`;
  const granted = matchPrice(catalogue, readPrice(price))?.key;
  return granted === product.key ? null : `would grant ${JSON.stringify(granted ?? "nothing")}`;
}

export async function findPrice(
  stripe: Stripe,
  catalogue: Catalogue,
  product: Product,
  terms: Terms,
): Promise<PriceSearch> {
  const reasons = new Map<string, string>();
  for await (const [id, price] of candidatesOf(stripe, product)) {
    const objection = price ? objectionTo(catalogue, product, terms, price) : "is not in this account and mode";
    if (price && !objection) return { outcome: "found", price };
    reasons.set(id, `${id} ${objection}`);
  }
  const { interval, amount, currency } = terms;
  if (!reasons.size && interval === null && amount !== undefined && currency)
    return { outcome: "unlisted", amount, currency };
  const wanted = termsText(terms);
  const missing = `${JSON.stringify(product.key)} has no price in Stripe${wanted && ` for ${wanted}`}`;
  const found = reasons.size ? `: ${[...reasons.values()].slice(0, MAX_REASONS).join("; ")}` : "";
  return { outcome: "refused", problem: `${missing}${found}. Run "billhook push", or list one in its stripe.prices` };
}

export interface UnsellableProduct {
  productKey: string;
  problem: string;
}

/** Asks Stripe of each product on sale, at each of its intervals, what a checkout would ask. */
export async function unsellableProducts(
  stripe: Stripe,
  catalogue: Catalogue,
  products: readonly Product[] = catalogue.products,
): Promise<UnsellableProduct[]> {
  const onSale = productsOnSale({ ...catalogue, products });
  const problems = new Map(onSale.map(({ key }): [string, UnsellableProduct[]] => [key, []]));
  await concurrently(onSale, PRODUCTS_AT_ONCE, async (product) => {
    for (const terms of listedTerms(product)) {
      const search = await findPrice(stripe, catalogue, product, terms);
      if (search.outcome !== "refused") continue;
      problems.get(product.key)?.push({ productKey: product.key, problem: search.problem });
    }
  });
  return [...problems.values()].flat();
}
