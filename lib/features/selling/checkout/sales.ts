// What a Checkout Session sells, and at which price.

import type Stripe from "stripe";
import type { Catalogue } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { subtotalAgrees, type Terms } from "../../../billing/selling/prices.ts";
import { type ContractPrice, refuseIdleSeats } from "../catalogue/offers.ts";
import { chargeOf, findPrice } from "../catalogue/prices.ts";
import { invalid } from "../common/refusals.ts";
import { failureOf, unlessRefused } from "../common/stripe-calls.ts";

type Line = Stripe.Checkout.SessionCreateParams.LineItem;

export interface Sale {
  mode: "payment" | "subscription";
  line: Line;
}

type Session = Stripe.Checkout.Session;

export interface Offer {
  product: Product;
  terms: Terms;
  quantity: number;
  open(sale: Sale): Promise<Session>;
}

const productData = ({ key, name, description, taxCode }: Product): { name: string } => ({
  name: name || key,
  ...(description && { description }),
  ...(taxCode && { tax_code: taxCode }),
});

export function contractSale(product: Product, { amount, currency, interval }: ContractPrice): Sale {
  const price = { currency, unit_amount: amount, recurring: { interval }, product_data: productData(product) };
  return { mode: "subscription", line: { price_data: price, quantity: 1 } };
}

async function listedSale(stripe: Stripe, catalogue: Catalogue, { product, terms, quantity }: Offer): Promise<Sale> {
  const search = await findPrice(stripe, catalogue, product, terms);
  if (search.outcome === "refused") throw invalid(search.problem);
  if (search.outcome === "unlisted") {
    const price = { currency: search.currency, unit_amount: search.amount, product_data: productData(product) };
    return { mode: "payment", line: { price_data: price, quantity } };
  }
  const { recurrence, isMetered } = chargeOf(search.price);
  if (isMetered && quantity !== 1) throw invalid("quantity: a metered price has none");
  if (recurrence) refuseIdleSeats(product, quantity);
  return {
    mode: recurrence ? "subscription" : "payment",
    line: { price: search.price.id, ...(!isMetered && { quantity }) },
  };
}

/** Tries the prices that the config lists by id, and judges each by its session. Stripe itself refuses an archived one. */
async function sellUnread(stripe: Stripe, { product, terms, quantity, open }: Offer): Promise<Session | null> {
  const mode = product.pricing?.mode === "one_time" ? "payment" : "subscription";
  const isMetered = product.pricing?.type === "usage";
  if (mode === "subscription") refuseIdleSeats(product, quantity);
  for (const price of product.stripe?.prices ?? []) {
    const session = await unlessRefused(open({ mode, line: { price, ...(!isMetered && { quantity }) } }));
    if (!session) continue;
    if (subtotalAgrees(terms, isMetered ? 0 : quantity, session.amount_subtotal, session.currency)) return session;
    await unlessRefused(stripe.checkout.sessions.expire(session.id));
  }
  return null;
}

export async function sellListed(stripe: Stripe, catalogue: Catalogue, offer: Offer): Promise<Session> {
  let sale: Sale;
  try {
    sale = await listedSale(stripe, catalogue, offer);
  } catch (error) {
    // Release 0.1 sold a listed price with a key that cannot read prices, and such a key goes on selling.
    const session = failureOf(error).cause === "forbidden" && (await sellUnread(stripe, offer));
    if (session) return session;
    throw error;
  }
  return offer.open(sale);
}
