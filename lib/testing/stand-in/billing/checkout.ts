// Checkout Sessions, from their creation to their payment.
import type Stripe from "stripe";
import { sum } from "../../../billing/common/collections.ts";
import { DAY, given, idOf, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { chosenPrice, nameOf } from "./catalogue.ts";
import { attach, createCustomer, declineOf, paymentMethodFor, type TestCard } from "./customers.ts";
import { addInvoiceItem } from "./lines.ts";
import { confirm, createPaymentIntent, minimumCharge } from "./payments.ts";
import { newSubscription, startPaidSubscription } from "./subscriptions.ts";
import { chosenDiscounts, discountsOn, totalOf } from "./totals.ts";

type Session = Stripe.Checkout.Session;
type Params = Stripe.Checkout.SessionCreateParams;
type Line = Stripe.LineItem & { price: Stripe.Price };

export interface Buyer {
  /** The default is `pm_card_visa`. */
  card?: TestCard;
  /** What the buyer types, if the session has no address already. */
  email?: string;
}

function checkParams(state: State, params: Params): void {
  const { mode, customer, customer_email, automatic_tax, customer_update } = params;
  if (!mode) throw missingParam("mode");
  if (!params.line_items?.length) throw missingParam("line_items");
  if (customer && customer_email)
    throw invalid("You may only specify one of these parameters: customer, customer_email.");
  if (params.allow_promotion_codes !== undefined && params.discounts)
    throw invalid("You may only specify one of these parameters: allow_promotion_codes, discounts.");
  if (customer_update && !customer) throw invalid("`customer_update` can only be used with `customer`.");
  const ofOtherMode: (keyof Params)[] =
    mode === "payment"
      ? ["subscription_data", "payment_method_collection"]
      : ["payment_intent_data", "customer_creation"];
  const param = ofOtherMode.find((name) => params[name] !== undefined);
  if (param) throw invalid(`You can not pass \`${param}\` in \`${mode}\` mode.`, { param });
  const hasNoAddress = customer && !state.get("customer", customer, "customer").address;
  if (automatic_tax?.enabled && hasNoAddress && customer_update?.address !== "auto")
    throw invalid("Automatic tax needs an address on the Customer, or `customer_update[address]` set to `auto`.", {
      code: "customer_tax_location_invalid",
    });
}

function linesFor(state: State, { line_items = [], subscription_data: trial, discounts }: Params): Line[] {
  const lines = line_items.map((item, n) => {
    const price = chosenPrice(state, item);
    const isMetered = price.recurring?.usage_type === "metered";
    if (isMetered && item.quantity) throw invalid("Quantity should not be specified where usage_type is `metered`.");
    if (!isMetered && !item.quantity) throw missingParam(`line_items[${n}][quantity]`);
    const isFree = price.recurring && (trial?.trial_period_days || trial?.trial_end);
    const amount_subtotal = isFree ? 0 : (price.unit_amount ?? 0) * (item.quantity ?? 0);
    return { price, quantity: item.quantity ?? null, amount_subtotal };
  });
  const subtotals = lines.map((line) => line.amount_subtotal);
  const taken = discountsOn(state, chosenDiscounts(state, discounts, null), subtotals);
  return lines.map((line, n) => ({
    id: state.id("li"),
    object: "item",
    ...line,
    adjustable_quantity: null,
    amount_discount: totalOf(taken[n]),
    amount_tax: 0,
    amount_total: line.amount_subtotal - totalOf(taken[n]),
    currency: line.price.currency,
    description: nameOf(state, line.price),
    metadata: {},
  }));
}

function checkLines(state: State, mode: Session["mode"], lines: Line[], isManaged: boolean): void {
  const isRecurring = lines.some(({ price }) => price.recurring);
  if (mode === "payment" && isRecurring) throw invalid("You specified `payment` mode but passed a recurring price.");
  if (mode === "subscription" && !isRecurring)
    throw invalid("You must provide at least one recurring price in `subscription` mode when using prices.");
  if (new Set(lines.map(({ currency }) => currency)).size > 1) throw invalid("All prices must have one currency.");
  const untaxed = lines.findIndex(({ price }) => !state.find("product", price.product)?.tax_code);
  if (isManaged && untaxed >= 0)
    throw invalid(`Invalid line_items[${untaxed}]: the product tax code is missing, which Managed Payments requires.`);
}

export function createSession(state: State, params: Params): Session {
  checkParams(state, params);
  const { mode = "payment", cancel_url, success_url, client_reference_id, customer, customer_email } = params;
  const { allow_promotion_codes, payment_method_collection } = params;
  const isManaged = params.managed_payments?.enabled ?? state.settings.managedPayments ?? false;
  const lines = linesFor(state, params);
  checkLines(state, mode, lines, isManaged);
  const currency = lines[0]?.currency ?? "usd";
  const amount_subtotal = sum(lines.map((line) => line.amount_subtotal));
  const amount_total = sum(lines.map((line) => line.amount_total));
  if (mode === "payment" && amount_total > 0 && amount_total < minimumCharge(currency))
    throw invalid("The Checkout Session's total amount due is too small.", { code: "amount_too_small" });
  const id = state.id("cs_test");
  state.lineItems.set(id, structuredClone(lines));
  state.sessionParams.set(id, params);
  return state.add<Session>({
    id,
    object: "checkout.session",
    amount_subtotal,
    amount_total,
    automatic_tax: { enabled: params.automatic_tax?.enabled ?? false, ...nulls("liability provider status") },
    created: state.now,
    currency,
    custom_fields: [],
    custom_text: nulls("after_submit shipping_address submit terms_of_service_acceptance"),
    customer_creation: customer ? null : (params.customer_creation ?? (mode === "payment" ? "if_required" : "always")),
    discounts: (params.discounts ?? []).map(({ coupon = null }) => ({ coupon, promotion_code: null })),
    expires_at: params.expires_at ?? state.now + DAY,
    livemode: false,
    managed_payments: { enabled: isManaged },
    metadata: mergeMetadata({}, params.metadata),
    mode,
    payment_method_types: ["card"],
    payment_status: "unpaid",
    shipping_options: [],
    status: "open",
    total_details: { amount_discount: amount_subtotal - amount_total, amount_shipping: 0, amount_tax: 0 },
    ui_mode: "hosted_page",
    url: `${state.origin}/checkout/${id}`,
    ...nulls(
      "adaptive_pricing after_expiration allow_promotion_codes allowed_payment_method_types billing_address_collection",
      "cancel_url client_reference_id client_secret collected_information consent consent_collection customer",
      "currency_conversion customer_account customer_details customer_email integration_identifier invoice",
      "invoice_creation locale origin_context payment_intent payment_link payment_method_collection permissions",
      "payment_method_configuration_details payment_method_options recovered_from saved_payment_method_options",
      "setup_intent shipping_address_collection shipping_cost submit_type subscription success_url wallet_options",
    ),
    ...given({ cancel_url, success_url, client_reference_id, customer, customer_email }),
    ...given({ allow_promotion_codes, payment_method_collection }),
  });
}

function requireOpen({ id, status }: Session): void {
  if (status !== "open") throw invalid(`The Checkout Session ${id} is ${status}, and no longer open.`);
}

export function expireSession(state: State, session: Session): Session {
  requireOpen(session);
  return state.change(session, { status: "expired", url: null }, "checkout.session.expired");
}

function subscribe(state: State, session: Session, customer: Stripe.Customer, card?: TestCard): Partial<Session> {
  const { subscription_data, discounts, automatic_tax } = state.sessionParams.get(session.id) ?? {};
  const lines = state.lineItems.get(session.id) as Line[];
  const now = state.timeOf(customer);
  for (const { price, quantity, currency, description, amount_subtotal: amount } of lines) {
    const billable = { amount, currency, description, price, period: { start: now, end: now }, metadata: {} };
    if (!price.recurring) addInvoiceItem(state, customer, { ...billable, quantity: quantity ?? 1, proration: false });
  }
  // The card becomes the subscription's default, and not the customer's.
  const default_payment_method = card && attach(state, card, customer).id;
  const terms = { ...subscription_data, customer: customer.id, default_payment_method, discounts, automatic_tax };
  const recurring = lines.filter(({ price }) => price.recurring);
  const items = recurring.map(({ price, quantity }) => ({ price, quantity: quantity ?? undefined }));
  const subscription = newSubscription(state, terms as Stripe.SubscriptionCreateParams, items);
  subscription.managed_payments = session.managed_payments;
  return { subscription: subscription.id, invoice: startPaidSubscription(state, subscription).id };
}

function pay(state: State, session: Session, customer: string | null, card: TestCard): Partial<Session> {
  if (!session.amount_total) return {};
  const { metadata, description = null } = state.sessionParams.get(session.id)?.payment_intent_data ?? {};
  const intent = createPaymentIntent(state, {
    amount: session.amount_total,
    currency: session.currency ?? "usd",
    customer,
    description,
    metadata: mergeMetadata({}, metadata),
    payment_details: { customer_reference: null, order_reference: session.id },
  });
  confirm(state, intent, paymentMethodFor(state, card).id, true);
  return { payment_intent: intent.id };
}

/** A declined card throws, and leaves the session open. */
export function completeSession(state: State, session: Session, buyer: Buyer): Session {
  requireOpen(session);
  const { card = "pm_card_visa" } = buyer;
  const needsCard = Boolean(session.amount_total) || session.payment_method_collection !== "if_required";
  const decline = declineOf(card, true);
  if (decline && (session.amount_total || (needsCard && card === "pm_card_chargeDeclined"))) throw decline;

  const known = session.customer ? state.get("customer", session.customer, "customer") : undefined;
  const email = known?.email ?? session.customer_email ?? buyer.email ?? "buyer@example.com";
  if (known) state.change(known, { email }, "customer.updated");
  const customer = known ?? (session.customer_creation === "always" ? createCustomer(state, { email }) : undefined);
  const customerId = customer ? idOf(customer) : null;
  const bought =
    customer && session.mode === "subscription"
      ? subscribe(state, session, customer, needsCard ? card : undefined)
      : pay(state, session, customerId, card);
  const unasked = nulls("address business_name individual_name phone tax_exempt tax_ids");
  const completed = {
    ...bought,
    customer: customerId,
    customer_details: { ...unasked, email, name: customer?.name ?? null },
    payment_status: session.amount_total ? "paid" : "no_payment_required",
    status: "complete",
    url: null,
  };
  return state.change(session, completed, "checkout.session.completed");
}
