// Opens a Stripe Checkout Session whose metadata says whose it is and what it buys.

import type Stripe from "stripe";
import type { Catalogue } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { trustedContact, trustedStripeCustomer } from "../../../billing/customers/customer.ts";
import { isPlan } from "../../../billing/selling/checkout.ts";
import type { CheckoutRequest } from "../../../billing/wire/selling.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { type CustomerRecord, customers } from "../../../pipeline/records/records.ts";
import { contractPriceOf, requireProduct, requireTerms } from "../catalogue/offers.ts";
import { invalid } from "../common/refusals.ts";
import { withStripe } from "../common/stripe-calls.ts";
import { learnCheckoutPrice } from "../contracts/prices.ts";
import { openPlanSession } from "./one-plan.ts";
import { checkRedirects } from "./redirects.ts";
import { contractSale, type Sale, sellListed } from "./sales.ts";

type Request = CheckoutRequest & { customerId: string };
type SessionParams = Stripe.Checkout.SessionCreateParams;

function checkMetadata({ identity }: Catalogue, metadata: Record<string, string> = {}): void {
  const reserved = [...identity.metadataKeys, "productKey", "quantity"].find((key) => Object.hasOwn(metadata, key));
  if (reserved) throw invalid(`metadata: ${JSON.stringify(reserved)} is billhook's to set`);
}

function buyerParams(customerId: string, record: CustomerRecord, { mode }: Sale, hasTax: boolean): SessionParams {
  const customer = trustedStripeCustomer(customerId, record);
  // Tax goes by the customer's address, which Stripe saves only when told to.
  if (customer) return { customer, ...(hasTax && { customer_update: { address: "auto" } }) };
  const { email } = trustedContact(record);
  return { ...(email && { customer_email: email }), ...(mode === "payment" && { customer_creation: "always" }) };
}

function subscriptionParams(
  metadata: Record<string, string>,
  trialDays: number | undefined,
  withoutCard: boolean,
): SessionParams {
  if (!trialDays) return { subscription_data: { metadata } };
  const trial = { metadata, trial_period_days: trialDays };
  if (!withoutCard) return { subscription_data: trial };
  return {
    payment_method_collection: "if_required",
    subscription_data: { ...trial, trial_settings: { end_behavior: { missing_payment_method: "cancel" } } },
  };
}

function sessionParams(
  catalogue: Catalogue,
  request: Request,
  product: Product,
  record: CustomerRecord,
  sale: Sale,
): SessionParams {
  const { managedPayments = false, ...defaults } = catalogue.checkout;
  const { allowPromotionCodes, automaticTax, trialWithoutCard = false } = { ...defaults, ...request };
  const metadata = { ...request.metadata, [catalogue.identity.metadataKeys[0] as string]: request.customerId };
  const trialDays = request.trialDays ?? (record.hadTrial ? undefined : product.trialDays);
  // Under Managed Payments tax is Stripe's, and it refuses to be told of it.
  const hasTax = automaticTax === true && !managedPayments;
  return {
    mode: sale.mode,
    line_items: [sale.line],
    success_url: request.successUrl,
    cancel_url: request.cancelUrl,
    metadata: { ...metadata, productKey: product.key, quantity: String(request.quantity ?? 1) },
    // Some accounts have it on by default, and then refuse a product that has no tax code.
    managed_payments: { enabled: managedPayments },
    ...(allowPromotionCodes && { allow_promotion_codes: true }),
    ...(hasTax && { automatic_tax: { enabled: true } }),
    ...buyerParams(request.customerId, record, sale, hasTax),
    ...(sale.mode === "subscription" && subscriptionParams(metadata, trialDays, trialWithoutCard)),
  };
}

export async function openCheckout(context: PipelineContext, request: Request): Promise<{ url: string }> {
  const { customerId, successUrl, cancelUrl, interval, quantity = 1 } = request;
  const { catalogue } = context.settings;
  const product = requireProduct(context, request.productKey);
  checkRedirects(catalogue, { successUrl, cancelUrl });
  checkMetadata(catalogue, request.metadata);
  const contractPrice = await contractPriceOf(context, product, request);
  const terms = contractPrice ?? requireTerms(product, interval);
  const record = await readRecord(context.store, customers, customerId);

  return withStripe(context, "checkout", async (stripe) => {
    async function open(sale: Sale): Promise<Stripe.Checkout.Session> {
      if (sale.mode === "payment" && request.trialDays) throw invalid("trialDays: a purchase has no trial");
      const params = sessionParams(catalogue, request, product, record, sale);
      const sellsPlan = sale.mode === "subscription" && isPlan(catalogue, product.key);
      return sellsPlan ? openPlanSession(context, stripe, customerId, params) : stripe.checkout.sessions.create(params);
    }
    const session = contractPrice
      ? await open(contractSale(product, contractPrice))
      : await sellListed(stripe, catalogue, { product, terms, quantity, open });
    if (contractPrice) await learnCheckoutPrice(context, stripe, session, product.key);
    return { url: session.url as string };
  });
}
