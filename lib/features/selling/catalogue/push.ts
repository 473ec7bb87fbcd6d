// Makes Stripe's products and prices match the config. It changes only what it has created, and no subscription.
import type Stripe from "stripe";
import { type Catalogue, pushedProductId, yearlyLookupKey } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { isManaged, MANAGED } from "../../../billing/common/managed.ts";
import { chargeText, listedTerms, productsOnSale, type Terms, termsText } from "../../../billing/selling/prices.ts";
import { chargeOf, findPrice } from "./prices.ts";

/** One call to Stripe. `detail` says it to a person. */
export type PushStep = { productKey: string; detail: string } & (
  | { action: "create_product"; params: Stripe.ProductCreateParams }
  | { action: "update_product" | "archive_product"; id: string; params: Stripe.ProductUpdateParams }
  | { action: "create_price"; params: Stripe.PriceCreateParams }
  | { action: "archive_price"; id: string }
);

export interface PushPlan {
  steps: PushStep[];
  /** What is on sale, has no price in Stripe, and cannot be given one from the config. */
  skipped: { productKey: string; detail: string }[];
}

function obstacleTo({ pricing }: Product, { amount, currency }: Terms): string | null {
  if (pricing?.type === "usage")
    return "a usage price needs a Stripe meter, so create it there and list it in stripe.prices";
  if (amount === undefined || !currency) return "its pricing needs an amount and a currency";
  return Number.isInteger(amount) ? null : "its amount is not a whole number of the currency's smallest unit";
}

async function priceStep(stripe: Stripe, productKey: string, terms: Terms, lookupKey: string): Promise<PushStep> {
  // Taking the key from someone else's price would change what that price grants.
  const holders = (await stripe.prices.list({ lookup_keys: [lookupKey] })).data;
  const params: Stripe.PriceCreateParams = {
    product: pushedProductId(productKey),
    currency: terms.currency as string,
    unit_amount: terms.amount as number,
    ...(terms.interval && { recurring: { interval: terms.interval } }),
    ...(holders.every(isManaged) && { lookup_key: lookupKey, transfer_lookup_key: true }),
    metadata: { ...MANAGED, productKey },
  };
  return { action: "create_price", productKey, detail: termsText(terms), params };
}

function productSteps(
  { key: productKey, name, description, taxCode }: Product,
  pushed: Stripe.Product | undefined,
): PushStep[] {
  const id = pushedProductId(productKey);
  const wanted = {
    name: name || productKey,
    ...(description && { description }),
    ...(taxCode && { tax_code: taxCode }),
  };
  if (!pushed)
    return [
      {
        action: "create_product",
        productKey,
        detail: wanted.name,
        params: { id, ...wanted, metadata: { ...MANAGED, productKey } },
      },
    ];
  // A tax code that was set in Stripe's Dashboard stays, unless the config has one.
  const params: Stripe.ProductUpdateParams = {
    ...(!pushed.active && { active: true }),
    ...(pushed.name !== wanted.name && { name: wanted.name }),
    ...((pushed.description ?? "") !== (description ?? "") && { description: description ?? "" }),
    ...(taxCode && pushed.tax_code !== taxCode && { tax_code: taxCode }),
  };
  const detail = Object.entries(params)
    .map(([field, value]) => `${field} ${JSON.stringify(value)}`)
    .join(", ");
  return detail ? [{ action: "update_product", productKey, detail, id, params }] : [];
}

async function archiveSteps(
  stripe: Stripe,
  productKey: string,
  product: string,
  kept: readonly string[],
): Promise<PushStep[]> {
  const steps: PushStep[] = [];
  for await (const price of stripe.prices.list({ product, active: true, limit: 100 })) {
    if (!isManaged(price) || kept.includes(price.id)) continue;
    steps.push({ action: "archive_price", productKey, detail: chargeText(chargeOf(price)), id: price.id });
  }
  return steps;
}

/** New prices come before old ones go, so that the product is on sale throughout. */
async function planProduct(
  stripe: Stripe,
  catalogue: Catalogue,
  product: Product,
  pushed: Stripe.Product | undefined,
): Promise<PushPlan> {
  const { key: productKey } = product;
  const kept: string[] = [];
  const created: PushStep[] = [];
  const skipped: PushPlan["skipped"] = [];
  for (const [n, terms] of listedTerms(product).entries()) {
    const search = await findPrice(stripe, catalogue, product, terms);
    const obstacle = obstacleTo(product, terms);
    if (search.outcome === "found") kept.push(search.price.id);
    else if (obstacle) skipped.push({ productKey, detail: obstacle });
    else created.push(await priceStep(stripe, productKey, terms, n === 0 ? productKey : yearlyLookupKey(productKey)));
  }
  const archived = pushed ? await archiveSteps(stripe, productKey, pushed.id, kept) : [];
  const ofProduct = pushed || created.length ? productSteps(product, pushed) : [];
  return { steps: [...ofProduct, ...created, ...archived], skipped };
}

/** It only reads. */
export async function planPush(stripe: Stripe, catalogue: Catalogue): Promise<PushPlan> {
  const pushed = new Map<string, Stripe.Product>();
  for await (const product of stripe.products.list({ limit: 100 }))
    if (isManaged(product)) pushed.set(product.id, product);
  const plans: PushPlan[] = [];
  for (const product of productsOnSale(catalogue)) {
    const id = pushedProductId(product.key);
    plans.push(await planProduct(stripe, catalogue, product, pushed.get(id)));
    pushed.delete(id);
  }
  const steps = plans.flatMap((plan) => plan.steps);
  for (const { id, active, metadata } of pushed.values()) {
    const productKey = metadata.productKey ?? id;
    steps.push(...(await archiveSteps(stripe, productKey, id, [])));
    if (active)
      steps.push({ action: "archive_product", productKey, detail: "no longer on sale", id, params: { active: false } });
  }
  return { steps, skipped: plans.flatMap((plan) => plan.skipped) };
}

function take(stripe: Stripe, step: PushStep): Promise<unknown> {
  switch (step.action) {
    case "create_product":
      return stripe.products.create(step.params);
    case "update_product":
    case "archive_product":
      return stripe.products.update(step.id, step.params);
    case "create_price":
      return stripe.prices.create(step.params);
    case "archive_price":
      return stripe.prices.update(step.id, { active: false });
  }
}

/** If it is cut short, the next plan is what remains. */
export async function applyPush(stripe: Stripe, { steps }: PushPlan): Promise<void> {
  for (const step of steps) await take(stripe, step);
}
