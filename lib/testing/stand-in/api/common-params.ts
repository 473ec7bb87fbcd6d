// Parameters that several endpoints take.
import type Stripe from "stripe";
import { amount, currency, fields, flag, integerIn, list, oneOf, or, required, text } from "./form.ts";

export const recurring = fields<Stripe.PriceCreateParams.Recurring>({
  interval: required(oneOf("day", "week", "month", "year")),
  interval_count: integerIn(1),
});

export const taxBehavior = oneOf("inclusive", "exclusive", "unspecified");

export const recurringPriceData = fields<Stripe.SubscriptionCreateParams.Item.PriceData>({
  currency: required(currency),
  product: required(text),
  recurring: required(recurring),
  tax_behavior: taxBehavior,
  unit_amount: amount,
});

export const discount = fields<{ coupon?: string; discount?: string }>({ coupon: text, discount: text });
export const discounts = or(list(discount), "");
export const taxRates = or(list(text), "");
export const automaticTax = fields<{ enabled: boolean }>({ enabled: required(flag) });
export const collectionMethod = oneOf("charge_automatically", "send_invoice");
export const prorationBehavior = oneOf("always_invoice", "create_prorations", "none");
export const trialDays = integerIn(1, 730);

export const trialSettings = fields<Stripe.Checkout.SessionCreateParams.SubscriptionData.TrialSettings>({
  end_behavior: required(fields({ missing_payment_method: required(oneOf("cancel", "create_invoice", "pause")) })),
});

export const billingMode = fields<Stripe.SubscriptionCreateParams.BillingMode>({
  type: required(oneOf("classic", "flexible")),
});
