// Stripe's objects as its webhooks carry them, with the fields that billhook does not read, so that sizes are lifelike.
import { DAY, nulls } from "./stand-in/state/fields.ts";

export type Fields = Record<string, unknown>;
export type StripeObject = Fields & { id: string; object: string; created: number };

/** A price id, or fields of a price together with the item's quantity. */
export type PriceSpec = string | (Fields & { id: string; quantity?: number });

/** What a new object takes from its account. */
export interface Origin {
  now: number;
  legacy: boolean;
  id(prefix: string): string;
}

const PRICES_CREATED = 1_760_000_000;

export const newCustomer = (origin: Origin): StripeObject => ({
  id: origin.id("cus"), object: "customer", balance: 0, created: origin.now, delinquent: false, email: "zoe@example.com",
  name: "Zoë 山田", livemode: false, metadata: {}, preferred_locales: [], tax_exempt: "none",
  ...nulls("address currency default_source description phone shipping test_clock"),
});

/** The fields of a subscription that follow from its prices and period. */
export function planFields({ legacy }: Origin, subscriptionId: string, prices: PriceSpec | PriceSpec[], start: number): Fields {
  const period = { current_period_start: start, current_period_end: start + 30 * DAY };
  const data = [prices].flat().map((entry, index) => {
    const { quantity = 1, ...given } = typeof entry === "string" ? { id: entry } : entry;
    const common = { active: true, billing_scheme: "per_unit", created: PRICES_CREATED, currency: "usd", livemode: false, metadata: {}, nickname: null, product: `prod_${given.id}`, tiers_mode: null };
    const recurring = { interval: "month", interval_count: 1, meter: null, trial_period_days: null, usage_type: "licensed" };
    const price = { object: "price", ...common, recurring, tax_behavior: "unspecified", type: "recurring", unit_amount: 2900, unit_amount_decimal: "2900", ...nulls("custom_unit_amount lookup_key transform_quantity"), ...given };
    const plan = { id: price.id, object: "plan", ...common, product: price.product, amount: 2900, amount_decimal: "2900", ...recurring, transform_usage: null };
    return { id: `si_${subscriptionId.slice(4, 17)}${index}`, object: "subscription_item", billing_thresholds: null, created: PRICES_CREATED, ...(!legacy && period), discounts: [], metadata: {}, plan, price, quantity, subscription: subscriptionId, tax_rates: [] };
  });
  const items = { object: "list", data, has_more: false, total_count: data.length, url: `/v1/subscription_items?subscription=${subscriptionId}` };
  return { items, plan: data.length === 1 ? data[0]?.plan : null, ...(legacy && period) };
}

export function newSubscription(origin: Origin, customer: StripeObject, prices: PriceSpec | PriceSpec[]): StripeObject {
  const { now } = origin;
  const id = origin.id("sub");
  return {
    id, object: "subscription", automatic_tax: { disabled_reason: null, enabled: false, liability: null },
    billing_cycle_anchor: now, cancel_at_period_end: false, cancellation_details: nulls("comment feedback reason"),
    collection_method: "charge_automatically", created: now, currency: "usd", customer: customer.id,
    default_payment_method: origin.id("pm"), default_tax_rates: [], discounts: [],
    invoice_settings: { account_tax_ids: null, issuer: { type: "self" } }, latest_invoice: origin.id("in"), livemode: false, metadata: {},
    payment_settings: { payment_method_options: nulls("acss_debit bancontact card customer_balance konbini sepa_debit us_bank_account"), payment_method_types: null, save_default_payment_method: "off" },
    start_date: now, status: "active", trial_settings: { end_behavior: { missing_payment_method: "create_invoice" } },
    ...nulls("application application_fee_percent billing_cycle_anchor_config billing_thresholds cancel_at canceled_at days_until_due default_source description ended_at next_pending_invoice_item_invoice on_behalf_of pause_collection pending_invoice_item_interval pending_setup_intent pending_update schedule test_clock transfer_data trial_end trial_start"),
    ...planFields(origin, id, prices, now),
  };
}

export const newSession = (origin: Origin, customer: StripeObject | null): StripeObject => ({
  id: origin.id("cs_test"), object: "checkout.session", amount_subtotal: 5000, amount_total: 5000,
  automatic_tax: { enabled: false, liability: null, provider: null, status: null }, cancel_url: "https://app.example.com/pricing",
  created: origin.now, currency: "usd", custom_fields: [], custom_text: nulls("after_submit shipping_address submit terms_of_service_acceptance"),
  customer: customer?.id ?? null, customer_creation: "if_required",
  customer_details: { address: nulls("city country line1 line2 postal_code state"), email: customer?.email ?? "zoe@example.com", name: customer?.name ?? "Zoë 山田", phone: null, tax_exempt: "none", tax_ids: [] },
  discounts: [], expires_at: origin.now + DAY, livemode: false, metadata: {}, mode: "payment", payment_intent: origin.id("pi"),
  payment_method_types: ["card"], payment_status: "paid", status: "complete", success_url: "https://app.example.com/thanks",
  total_details: { amount_discount: 0, amount_shipping: 0, amount_tax: 0 }, ui_mode: "hosted",
  ...nulls("after_expiration allow_promotion_codes billing_address_collection client_reference_id client_secret consent consent_collection customer_email invoice locale payment_link recovered_from setup_intent shipping_cost submit_type subscription url"),
});

export function newInvoice(origin: Origin, customer: StripeObject, subscription: StripeObject | null): StripeObject {
  const { now } = origin;
  const id = origin.id("in");
  const line = { id: origin.id("il"), object: "line_item", amount: 2900, currency: "usd", description: "1 × Pro (at $29.00 / month)", discount_amounts: [], discountable: true, discounts: [], invoice: id, livemode: false, metadata: {}, period: { start: now, end: now + 30 * DAY }, quantity: 1 };
  const details = subscription && { metadata: subscription.metadata, subscription: subscription.id };
  return {
    id, object: "invoice", account_country: "US", account_name: "Example", amount_due: 2900, amount_paid: 0, amount_remaining: 2900, amount_shipping: 0,
    attempt_count: 0, attempted: false, auto_advance: true, automatic_tax: { disabled_reason: null, enabled: false, liability: null, provider: null, status: null },
    billing_reason: subscription ? "subscription_cycle" : "manual", collection_method: "charge_automatically", created: now, currency: "usd",
    customer: customer.id, customer_email: customer.email, customer_name: customer.name, customer_tax_exempt: "none", customer_tax_ids: [], default_tax_rates: [], discounts: [],
    issuer: { type: "self" }, lines: { object: "list", data: [line], has_more: false, total_count: 1, url: `/v1/invoices/${id}/lines` }, livemode: false, metadata: {},
    period_end: now, period_start: now - 30 * DAY, post_payment_credit_notes_amount: 0, pre_payment_credit_notes_amount: 0, starting_balance: 0,
    status: "draft", status_transitions: nulls("finalized_at marked_uncollectible_at paid_at voided_at"), subtotal: 2900, subtotal_excluding_tax: 2900, total: 2900, total_excluding_tax: 2900,
    ...nulls("account_tax_ids application automatically_finalizes_at custom_fields customer_address customer_phone customer_shipping default_payment_method default_source description due_date effective_at ending_balance footer from_invoice hosted_invoice_url invoice_pdf last_finalization_error latest_revision next_payment_attempt number on_behalf_of receipt_number rendering shipping_cost shipping_details statement_descriptor test_clock webhooks_delivered_at"),
    ...(origin.legacy
      ? { subscription: subscription?.id ?? null, subscription_details: { metadata: subscription?.metadata ?? null } }
      : { parent: details && { type: "subscription_details", quote_details: null, subscription_details: details } }),
  };
}

/** What a session, or an invoice with a payment, was paid with. */
export const newCharge = (origin: Origin, paidFor: StripeObject, paymentIntent: unknown): StripeObject => {
  const amount = paidFor.amount_total ?? paidFor.amount_due;
  return { id: origin.id("ch"), object: "charge", amount, amount_captured: amount, amount_refunded: 0, captured: true, created: paidFor.created, currency: paidFor.currency, customer: paidFor.customer, livemode: false, metadata: {}, paid: true, payment_intent: paymentIntent, refunded: false, status: "succeeded" };
};
