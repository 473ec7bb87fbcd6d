// What a customer would pay for a product: their contract's price, or else the config's.

import { findProduct } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { setsPriceOf } from "../../../billing/selling/contracts.ts";
import { isOnSale, type Terms, termsAt } from "../../../billing/selling/prices.ts";
import type { BillingInterval } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { conflict, invalid } from "../common/refusals.ts";
import { readContract } from "../contracts/contracts.ts";

/** It is for the whole deal, whatever the seats. */
export interface ContractPrice {
  amount: number;
  currency: string;
  interval: BillingInterval;
}

export function requireProduct({ settings }: Context, key: string): Product {
  const product = findProduct(settings.catalogue, key);
  if (!product) throw new RefusedError("not_found", `There is no product ${JSON.stringify(key)}`);
  return product;
}

/** Null when the config's price applies. */
export async function contractPriceOf(
  { store, clock }: Context,
  product: Product,
  request: { customerId: string; interval?: BillingInterval | undefined; quantity?: number | undefined },
): Promise<ContractPrice | null> {
  const contract = await readContract(store, request.customerId);
  if (!contract || !setsPriceOf(contract, product, clock.now())) {
    if (product.pricing?.mode !== "custom") return null;
    const remedy = "Give them an active one, with priceAmount and priceInterval, through PUT /v1/contracts";
    throw conflict(`${JSON.stringify(product.key)} is sold at the price of the customer's contract. ${remedy}`);
  }
  const { priceAmount, priceCurrency: currency, priceInterval: interval } = contract;
  if (!interval) throw conflict("The customer's contract has a price and no priceInterval. Set one");
  if ((request.interval ?? interval) !== interval || (request.quantity ?? 1) !== 1) {
    throw conflict("The customer's contract sets the price. Leave out interval and quantity");
  }
  return { amount: priceAmount as number, currency, interval };
}

export function requireTerms(product: Product, interval: BillingInterval | undefined): Terms {
  const name = JSON.stringify(product.key);
  if (!isOnSale(product)) throw invalid(`${name} has no list price, so it cannot be sold`);
  const terms = termsAt(product, interval);
  if (terms) return terms;
  const remedy = product.pricing?.frequency === "month" ? ". Give it pricing.yearlyAmount" : "";
  throw invalid(`The config gives ${name} no ${interval}ly price${remedy}`);
}

/** Stripe would multiply the charge, and the customer would get nothing more. */
export function refuseIdleSeats({ key, pricing }: Product, quantity: number): void {
  if (quantity === 1 || pricing?.type === "per_seat") return;
  throw invalid(
    `quantity: ${JSON.stringify(key)} has no seats. To sell it by the seat, set pricing.type to "per_seat"`,
  );
}
