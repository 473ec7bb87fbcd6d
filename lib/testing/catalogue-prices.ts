import { type Catalogue, pushedProductId, yearlyLookupKey } from "../billing/catalogue/catalogue.ts";
import type { Product } from "../billing/catalogue/config.ts";
import type { StripeStandIn } from "./stripe-stand-in.ts";

function addPricesOf(standIn: StripeStandIn, { key, name = key, taxCode, pricing = {}, stripe = {} }: Product): void {
  const { mode, amount, yearlyAmount, currency = "usd" } = pricing;
  if (mode === "custom" || amount === undefined) return;
  const product = stripe.products?.[0] ?? pushedProductId(key);
  const metadata = { productKey: key };
  standIn.add("product", "prod", { id: product, active: true, name, tax_code: taxCode ?? null, metadata });
  const interval = mode === "one_time" ? null : (pricing.interval ?? pricing.frequency ?? "month");
  const offers = [{ unit_amount: amount, interval, lookupKey: key }];
  if (yearlyAmount !== undefined)
    offers.push({ unit_amount: yearlyAmount, interval: "year", lookupKey: yearlyLookupKey(key) });
  for (const [n, { unit_amount, interval, lookupKey }] of offers.entries()) {
    const id = stripe.prices?.[n] ?? standIn.account.id("price");
    const lookup_key = stripe.lookupKeys?.[n] ?? lookupKey;
    standIn.price(id, { product, currency, unit_amount, lookup_key, metadata, recurring: interval && { interval } });
  }
}

/** Gives a new account a price for each product on sale, under the ids and lookup keys that the config names. */
export function addCataloguePrices(standIn: StripeStandIn, { products }: Catalogue): void {
  for (const product of products) addPricesOf(standIn, product);
  standIn.account.take();
}
