import type Stripe from "stripe";
import { createCreditNote, previewCreditNote } from "../billing/credit-notes.ts";
import { paymentMethodFor } from "../billing/customers.ts";
import { confirm, createPaymentIntent, createRefund, minimumCharge } from "../billing/payments.ts";
import { idOf, mergeMetadata } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { type Endpoint, endpoint, listing, retrieval } from "./endpoint.ts";
import * as form from "./form.ts";

const { amount, fields, flag, list, metadata, oneOf, required, text } = form;

function confirmIntent(state: State, params: Stripe.PaymentIntentConfirmParams, id: string): Stripe.PaymentIntent {
  const intent = state.get("payment_intent", id);
  if (intent.status === "succeeded" || intent.status === "canceled")
    throw invalid(`This PaymentIntent's status is ${intent.status}.`, { code: "payment_intent_unexpected_state" });
  const method = params.payment_method ?? intent.payment_method;
  if (!method) throw missingParam("payment_method");
  const decline = confirm(state, intent, paymentMethodFor(state, idOf(method)).id, false);
  const waitsForCustomer = intent.status === "requires_action" && !params.off_session;
  if (decline && !waitsForCustomer) throw decline;
  return intent;
}

function createIntent(state: State, params: Stripe.PaymentIntentCreateParams): Stripe.PaymentIntent {
  const { amount, currency, description = null, payment_method, off_session } = params;
  if (amount < minimumCharge(currency)) throw invalid("The amount is too small.", { code: "amount_too_small" });
  const intent = createPaymentIntent(state, {
    amount,
    currency,
    customer: params.customer ? state.get("customer", params.customer, "customer").id : null,
    description,
    metadata: mergeMetadata({}, params.metadata),
    payment_method: payment_method ? paymentMethodFor(state, payment_method).id : null,
  });
  return params.confirm ? confirmIntent(state, { off_session }, intent.id) : intent;
}

const creditNoteShape: form.Shape<Stripe.CreditNoteCreateParams> = {
  amount: form.integerIn(1),
  credit_amount: amount,
  email_type: oneOf("credit_note", "none"),
  invoice: required(text),
  lines: list(
    fields<Stripe.CreditNoteCreateParams.Line>({
      amount,
      description: text,
      invoice_line_item: text,
      quantity: form.count,
      type: required(oneOf("custom_line_item", "invoice_line_item")),
      unit_amount: amount,
    }),
  ),
  memo: text,
  metadata,
  out_of_band_amount: amount,
  reason: oneOf("duplicate", "fraudulent", "order_change", "product_unsatisfactory"),
  refund_amount: amount,
  refunds: list(fields<Stripe.CreditNoteCreateParams.Refund>({ amount_refunded: amount, refund: required(text) })),
};

const ofPayment = { charge: text, payment_intent: text };

export const paymentEndpoints: Endpoint[] = [
  endpoint(
    "POST /v1/payment_intents",
    "payment_intent",
    {
      amount: required(amount),
      automatic_payment_methods: fields({ enabled: required(flag), allow_redirects: oneOf("always", "never") }),
      confirm: flag,
      currency: required(form.currency),
      customer: text,
      description: text,
      metadata,
      off_session: flag,
      payment_method: text,
    },
    createIntent,
  ),
  endpoint(
    "POST /v1/payment_intents/:id/confirm",
    "payment_intent",
    { off_session: flag, payment_method: text },
    confirmIntent,
  ),
  retrieval("/v1/payment_intents", "payment_intent"),
  listing<"payment_intent", Stripe.PaymentIntentListParams>("/v1/payment_intents", "payment_intent", {
    customer: text,
  }),

  retrieval("/v1/charges", "charge"),
  listing<"charge", Stripe.ChargeListParams>("/v1/charges", "charge", { customer: text, payment_intent: text }),

  endpoint(
    "POST /v1/refunds",
    "refund",
    {
      ...ofPayment,
      amount: form.integerIn(1),
      metadata,
      reason: oneOf("duplicate", "fraudulent", "requested_by_customer"),
    },
    createRefund,
  ),
  endpoint<Stripe.RefundUpdateParams>("POST /v1/refunds/:id", "refund", { metadata }, (state, params, id) => {
    const refund = state.get("refund", id);
    return state.change(refund, { metadata: mergeMetadata(refund.metadata, params.metadata) }, "refund.updated");
  }),
  retrieval("/v1/refunds", "refund"),
  listing<"refund", Stripe.RefundListParams>("/v1/refunds", "refund", ofPayment),

  endpoint("POST /v1/credit_notes", "credit_note", creditNoteShape, createCreditNote),
  endpoint("GET /v1/credit_notes/preview", "credit_note", creditNoteShape, previewCreditNote),
  retrieval("/v1/credit_notes", "credit_note"),
  listing<"credit_note", Stripe.CreditNoteListParams>("/v1/credit_notes", "credit_note", {
    customer: text,
    invoice: text,
  }),

  retrieval("/v1/disputes", "dispute"),
  listing<"dispute", Stripe.DisputeListParams>("/v1/disputes", "dispute", ofPayment),
  listing("/v1/radar/early_fraud_warnings", "radar.early_fraud_warning", {}),
];
