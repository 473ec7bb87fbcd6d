// Opens a Stripe Checkout Session whose metadata says whose it is and what it buys.
import type Stripe from "stripe";
import { findProduct } from "../../billing/catalogue/catalogue.ts";
import type { Product } from "../../billing/catalogue/config.ts";
import { trustedContact, trustedStripeCustomer } from "../../billing/customers/customer.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { RefusedError, UnavailableError } from "../../engine/store/errors.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { customers } from "../../pipeline/records/records.ts";

export interface CheckoutRequest {
  productKey: string;
  customerId: string;
  successUrl: string;
  cancelUrl: string;
  quantity?: number | undefined;
}

type SessionParams = Stripe.Checkout.SessionCreateParams;
type Line = NonNullable<SessionParams["line_items"]>[number];

async function findPrice(stripe: Stripe, { key, stripe: listed = {}, pricing }: Product): Promise<string | undefined> {
  if (listed.prices?.length) return listed.prices[0];
  const fits = ({ recurring }: Stripe.Price): boolean => recurring?.interval === pricing?.frequency;
  const lookup_keys = [...(listed.lookupKeys ?? []), key].slice(0, 10);
  const byLookupKey = (await stripe.prices.list({ lookup_keys, active: true })).data;
  const [product] = listed.products ?? [];
  const found =
    byLookupKey.length || !product
      ? byLookupKey
      : (await stripe.prices.list({ product, active: true, limit: 100 })).data;
  return (pricing ? found.find(fits) : found[0])?.id;
}

async function priceLine(stripe: Stripe, product: Product): Promise<Line> {
  const price = await findPrice(stripe, product);
  if (price) return { price };
  const { mode, amount, currency } = product.pricing ?? {};
  // A purchase is known by its session's metadata. A subscription is known by its price, so that has to exist.
  if (mode === "one_time" && amount !== undefined && currency) {
    return { price_data: { currency, unit_amount: amount, product_data: { name: product.name ?? product.key } } };
  }
  throw new RefusedError(
    "invalid",
    "The product has no price in Stripe. List one in its stripe.prices, or give one the product's key as its lookup key",
  );
}

function forSale({ settings: { catalogue } }: StripeContext, request: CheckoutRequest): Product {
  const product = findProduct(catalogue, request.productKey);
  if (!product) throw new RefusedError("not_found", `There is no product ${JSON.stringify(request.productKey)}`);
  if (product.pricing?.mode === "custom" || !(product.pricing ?? product.stripe)) {
    throw new RefusedError("invalid", "The product has no list price, so it cannot be checked out");
  }
  for (const field of ["successUrl", "cancelUrl"] as const) {
    const { hostname } = new URL(request[field]);
    if (catalogue.allowedRedirectHosts?.every((allowed) => allowed.toLowerCase() !== hostname)) {
      throw new RefusedError("invalid", `${field} has a host that checkout.allowedRedirectHosts does not list`);
    }
  }
  return product;
}

function explain(error: unknown): Error {
  const { cause, summary } = stripeFailure(error);
  if (cause === "busy") return new UnavailableError(summary);
  if (cause === "bad_key" || cause === "forbidden") {
    return new RefusedError(
      "not_configured",
      "Stripe refused the stored API key. It needs to write Checkout Sessions and read Prices",
    );
  }
  return new RefusedError("invalid", `Stripe refused the checkout: ${(error as Error).message}`);
}

export async function openCheckout(context: StripeContext, request: CheckoutRequest): Promise<{ url: string }> {
  const { customerId, productKey, quantity = 1 } = request;
  const product = forSale(context, request);
  const stripe = await context.stripe();
  if (!stripe)
    throw new RefusedError("not_configured", 'Checkout needs a Stripe API key. Run "billhook stripe connect"');

  const record = await readRecord(context.store, customers, customerId);
  const [customer, { email }] = [trustedStripeCustomer(customerId, record), trustedContact(record)];
  const owner = { [context.settings.catalogue.identity.metadataKeys[0] as string]: customerId };
  const metadata = { ...owner, productKey, quantity: String(quantity) };
  const isPurchase = product.pricing?.mode === "one_time";
  try {
    const { url } = await stripe.checkout.sessions.create({
      line_items: [{ ...(await priceLine(stripe, product)), ...(product.pricing?.type !== "usage" && { quantity }) }],
      success_url: request.successUrl,
      cancel_url: request.cancelUrl,
      metadata,
      ...(customer ? { customer } : email && { customer_email: email }),
      ...(isPurchase
        ? { mode: "payment", ...(!customer && { customer_creation: "always" }) }
        : { mode: "subscription", subscription_data: { metadata: owner } }),
    });
    return { url: url as string };
  } catch (error) {
    throw explain(error);
  }
}
