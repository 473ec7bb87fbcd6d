// Customers and their cards.
import type Stripe from "stripe";
import { given, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, Refusal } from "../state/refusal.ts";
import type { Reference, State } from "../state/state.ts";

/** Stripe's test cards, with their last four digits. */
export const TEST_CARDS = {
  pm_card_visa: "4242",
  pm_card_chargeDeclined: "0002",
  pm_card_chargeCustomerFail: "0341",
  pm_card_authenticationRequired: "3184",
  pm_card_pendingRefund: "7726",
  pm_card_refundFail: "5126",
} as const;

export type TestCard = keyof typeof TEST_CARDS;

export const isTestCard = (name: string): name is TestCard => Object.hasOwn(TEST_CARDS, name);

/** A payment method that a test made up by hand counts as a good card. */
export function cardOf(state: State, paymentMethod: Reference | null): TestCard {
  const last4 = state.find("payment_method", paymentMethod)?.card?.last4;
  return (Object.keys(TEST_CARDS) as TestCard[]).find((card) => TEST_CARDS[card] === last4) ?? "pm_card_visa";
}

const cardError = (message: string, code: string, decline_code: string): Refusal =>
  new Refusal(402, message, { type: "card_error", code, decline_code });

/** Why the card cannot be charged, if it cannot. A customer who is present passes authentication. */
export function declineOf(card: TestCard, isCustomerPresent: boolean): Refusal | undefined {
  if (card === "pm_card_chargeDeclined" || card === "pm_card_chargeCustomerFail")
    return cardError("Your card was declined.", "card_declined", "generic_decline");
  if (card !== "pm_card_authenticationRequired" || isCustomerPresent) return undefined;
  return cardError("This payment requires authentication.", "authentication_required", "authentication_required");
}

/** The payment method with this id, or a new one for a test card's name. */
export function paymentMethodFor(state: State, id: string): Stripe.PaymentMethod {
  if (!isTestCard(id)) return state.get("payment_method", id, "payment_method");
  return state.add<Stripe.PaymentMethod>({
    id: state.id("pm"),
    object: "payment_method",
    billing_details: nulls("address email name phone tax_id"),
    card: {
      brand: "visa",
      exp_month: 12,
      exp_year: 2099,
      funding: "credit",
      last4: TEST_CARDS[id],
      ...nulls("checks country display_brand generated_from networks regulated_status three_d_secure_usage wallet"),
    },
    created: state.now,
    livemode: false,
    metadata: {},
    type: "card",
    ...nulls("customer customer_account"),
  });
}

export function attach(state: State, id: string, customer: Stripe.Customer): Stripe.PaymentMethod {
  const paymentMethod = paymentMethodFor(state, id);
  if (paymentMethod.customer === customer.id) return paymentMethod;
  if (paymentMethod.customer) throw invalid("The payment method you provided has already been attached to a customer.");
  if (cardOf(state, paymentMethod) === "pm_card_chargeDeclined") throw declineOf("pm_card_chargeDeclined", true);
  return state.change(paymentMethod, { customer: customer.id }, "payment_method.attached");
}

export function requireAttached(state: State, id: string | null | undefined, customer: Reference | null): void {
  if (!id || state.get("payment_method", id, "payment_method").customer === state.get("customer", customer).id) return;
  throw invalid(`The customer does not have a payment method with the ID ${id}.`, { param: "payment_method" });
}

export function addressOf(address: Stripe.Emptyable<Stripe.AddressParam>): Stripe.Address | null {
  return address ? { ...nulls("city country line1 line2 postal_code state"), ...address } : null;
}

export function createCustomer(state: State, params: Stripe.CustomerCreateParams): Stripe.Customer {
  const { email, name, description, phone, balance = 0, test_clock, payment_method } = params;
  const clock = test_clock ? state.get("test_helpers.test_clock", test_clock, "test_clock") : undefined;
  const customer: Stripe.Customer = {
    id: state.id("cus"),
    object: "customer",
    address: addressOf(params.address ?? null),
    balance,
    created: clock?.frozen_time ?? state.now,
    delinquent: false,
    invoice_prefix: state.id("").slice(1, 9).toUpperCase(),
    invoice_settings: nulls("custom_fields default_payment_method footer rendering_options"),
    livemode: false,
    metadata: mergeMetadata({}, params.metadata),
    next_invoice_sequence: 1,
    preferred_locales: [],
    tax_exempt: "none",
    ...nulls("currency default_source description email name phone shipping test_clock"),
    ...given({ email, name, description, phone, test_clock }),
  };
  const attached = payment_method && attach(state, payment_method, customer);
  const wantedDefault = params.invoice_settings?.default_payment_method;
  if (wantedDefault && wantedDefault !== payment_method)
    throw invalid(`The customer does not have a payment method with the ID ${wantedDefault}.`);
  if (attached && wantedDefault) customer.invoice_settings.default_payment_method = attached.id;
  return state.add(customer, "customer.created");
}
