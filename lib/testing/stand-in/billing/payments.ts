// PaymentIntents, their charges, and refunds. They keep real time, even for a customer on a test clock.
import type Stripe from "stripe";
import { mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam, type Refusal } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { cardOf, declineOf } from "./customers.ts";

const MINIMUM_CHARGES: Record<string, number> = { gbp: 30, dkk: 250, nok: 300, sek: 300 };

export const minimumCharge = (currency: string): number => MINIMUM_CHARGES[currency] ?? 50;

type IntentFields = Pick<Stripe.PaymentIntent, "amount" | "currency" | "customer"> & Partial<Stripe.PaymentIntent>;

export function createPaymentIntent(state: State, fields: IntentFields): Stripe.PaymentIntent {
  const id = state.id("pi");
  const intent: Stripe.PaymentIntent = {
    id,
    object: "payment_intent",
    amount_capturable: 0,
    amount_received: 0,
    capture_method: "automatic",
    client_secret: state.id(`${id}_secret`),
    confirmation_method: "automatic",
    created: state.now,
    livemode: false,
    metadata: {},
    payment_method_types: ["card"],
    status: "requires_payment_method",
    ...nulls(
      "allowed_payment_method_types application application_fee_amount automatic_payment_methods canceled_at",
      "cancellation_reason customer_account description excluded_payment_method_types last_payment_error",
      "latest_charge managed_payments next_action on_behalf_of payment_method payment_method_options payment_record",
      "payment_method_configuration_details processing receipt_email review setup_future_usage shipping source",
      "statement_descriptor statement_descriptor_suffix transfer_group",
    ),
    ...fields,
  };
  return state.add(intent, "payment_intent.created");
}

const chargeFor = (state: State, intent: Stripe.PaymentIntent, payment_method: string): Stripe.Charge => ({
  id: state.id("ch"),
  object: "charge",
  amount: intent.amount,
  amount_captured: intent.amount,
  amount_refunded: 0,
  billing_details: nulls("address email name phone tax_id"),
  captured: true,
  created: state.now,
  currency: intent.currency,
  customer: intent.customer,
  description: intent.description,
  disputed: false,
  livemode: false,
  metadata: intent.metadata,
  paid: true,
  payment_intent: intent.id,
  payment_method,
  refunded: false,
  status: "succeeded",
  ...nulls(
    "application application_fee application_fee_amount balance_transaction calculated_statement_descriptor",
    "failure_balance_transaction failure_code failure_message fraud_details on_behalf_of outcome receipt_email",
    "payment_method_details receipt_number receipt_url review shipping source source_transfer statement_descriptor",
    "statement_descriptor_suffix transfer_data transfer_group",
  ),
});

/** Charges the card. It gives the decline, if there is one. Only a payment that succeeds leaves a charge. */
export function confirm(
  state: State,
  intent: Stripe.PaymentIntent,
  payment_method: string,
  isCustomerPresent: boolean,
): Refusal | undefined {
  const decline = declineOf(cardOf(state, payment_method), isCustomerPresent);
  if (decline?.details.code === "authentication_required") {
    const waiting = { status: "requires_action", payment_method, next_action: { type: "use_stripe_sdk" } };
    state.change(intent, waiting, "payment_intent.requires_action");
  } else if (decline) {
    const last_payment_error = { ...decline.details, type: "card_error", message: decline.message };
    state.change(intent, { status: "requires_payment_method", last_payment_error }, "payment_intent.payment_failed");
  } else {
    const charge = state.add(chargeFor(state, intent, payment_method), "charge.succeeded");
    const paid = { status: "succeeded", amount_received: intent.amount, latest_charge: charge.id, payment_method };
    state.change(intent, { ...paid, ...nulls("last_payment_error next_action") }, "payment_intent.succeeded");
  }
  return decline;
}

function chargeToRefund(state: State, { charge, payment_intent }: Stripe.RefundCreateParams): Stripe.Charge {
  if (charge) return state.get("charge", charge, "charge");
  if (!payment_intent) throw missingParam("payment_intent");
  const { latest_charge } = state.get("payment_intent", payment_intent, "payment_intent");
  if (!latest_charge)
    throw invalid(`This PaymentIntent (${payment_intent}) does not have a successful charge to refund.`);
  return state.get("charge", latest_charge);
}

const isChargedBack = (state: State, charge: Stripe.Charge): boolean =>
  state.all("dispute").some((dispute) => dispute.charge === charge.id && !/^(won|warning_)/.test(dispute.status));

export function createRefund(state: State, params: Stripe.RefundCreateParams): Stripe.Refund {
  const charge = chargeToRefund(state, params);
  const left = charge.amount - charge.amount_refunded;
  const { amount = left, reason = null } = params;
  if (!left) throw invalid(`Charge ${charge.id} has already been refunded.`, { code: "charge_already_refunded" });
  if (isChargedBack(state, charge))
    throw invalid(`Charge ${charge.id} has been charged back; cannot issue a refund.`, { code: "charge_disputed" });
  if (amount > left)
    throw invalid(`Refund amount (${amount}) is greater than unrefunded amount on charge (${left})`, {
      param: "amount",
    });
  const refund: Stripe.Refund = {
    id: state.id("re"),
    object: "refund",
    amount,
    charge: charge.id,
    created: state.now,
    currency: charge.currency,
    customer: charge.customer,
    metadata: mergeMetadata({}, params.metadata),
    payment_intent: charge.payment_intent,
    payment_method: charge.payment_method,
    reason,
    status: cardOf(state, charge.payment_method) === "pm_card_pendingRefund" ? "pending" : "succeeded",
    ...nulls("application balance_transaction customer_account receipt_number"),
    ...nulls("source_transfer_reversal transfer_reversal"),
  };
  state.add(refund, "refund.created");
  const refunded = { amount_refunded: charge.amount_refunded + amount, refunded: amount === left };
  state.change(charge, refunded, "charge.refunded");
  return refund;
}

export function failRefund(state: State, refund: Stripe.Refund): void {
  const charge = state.get("charge", refund.charge);
  state.change(charge, { amount_refunded: charge.amount_refunded - refund.amount, refunded: false });
  state.change(refund, { status: "failed", failure_reason: "expired_or_canceled_card" }, "refund.updated");
  state.emit("refund.failed", refund);
}
