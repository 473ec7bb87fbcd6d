import type Stripe from "stripe";
import { cancelOpenPayment, collect, finalize, markPaid, voidInvoice } from "../billing/collection.ts";
import { requireAttached } from "../billing/customers.ts";
import { automaticTax, linesOf, newInvoice, parentFor, saveDraft, withLines } from "../billing/drafts.ts";
import { lineOfItem, pendingItems } from "../billing/lines.ts";
import { previewInvoice } from "../billing/preview.ts";
import { chosenDiscounts, chosenTaxRates } from "../billing/totals.ts";
import { DAY, given, HOUR, mergeMetadata } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import * as common from "./common-params.ts";
import { type Endpoint, endpoint, listing, pageOf, paging, retrieval } from "./endpoint.ts";
import { count, currency, fields, flag, metadata, oneOf, or, required, text, timestamp } from "./form.ts";
import { billingChangeFields, phases } from "./subscriptions.ts";

function dueDateOf(
  { collection_method, days_until_due, due_date }: Stripe.InvoiceCreateParams,
  now: number,
): number | null {
  const due = due_date ?? (days_until_due === undefined ? null : now + days_until_due * DAY);
  if (collection_method === "send_invoice" && due === null) throw missingParam("days_until_due");
  if (collection_method !== "send_invoice" && due !== null)
    throw invalid("You can only specify `due_date` or `days_until_due` if the collection method is `send_invoice`.");
  return due;
}

/** It leaves pending items out, and does not advance, unless it is asked to. */
function create(state: State, params: Stripe.InvoiceCreateParams): Stripe.Invoice {
  const customer = state.get("customer", params.customer ?? "", "customer");
  const subscription = params.subscription ? state.get("subscription", params.subscription, "subscription") : undefined;
  const { auto_advance, collection_method, currency, default_payment_method, description, footer } = params;
  if (subscription && params.pending_invoice_items_behavior)
    throw invalid("You may only specify one of these parameters: pending_invoice_items_behavior, subscription.");
  requireAttached(state, default_payment_method, customer);
  const now = state.timeOf(customer);
  const invoice = newInvoice(state, customer, {
    ...given({ auto_advance, collection_method, currency, default_payment_method, description, footer }),
    default_source: params.default_source ?? null,
    automatic_tax: automaticTax(params.automatic_tax?.enabled),
    automatically_finalizes_at: auto_advance ? now + HOUR : null,
    default_tax_rates: chosenTaxRates(state, params.default_tax_rates),
    discounts: chosenDiscounts(state, params.discounts, customer),
    due_date: dueDateOf(params, now),
    metadata: mergeMetadata({}, params.metadata),
    parent: subscription ? parentFor(subscription) : null,
  });
  const takesPending = subscription || params.pending_invoice_items_behavior === "include";
  const pending = takesPending ? pendingItems(state, customer, subscription) : [];
  const taken = pending.filter((item) => item.currency === invoice.currency && (!subscription || item.parent));
  const lines = taken.map((item) => lineOfItem(state, item));
  return saveDraft(state, Object.assign(invoice, withLines(state, invoice, lines)));
}

/** Turning `auto_advance` on starts finalization or collection within the hour, and turning it off stops them. */
function advancing(state: State, invoice: Stripe.Invoice, auto_advance: boolean | undefined): Partial<Stripe.Invoice> {
  if (auto_advance === undefined || auto_advance === invoice.auto_advance) return {};
  const at = auto_advance ? state.timeOf(invoice.customer) + HOUR : null;
  if (invoice.status === "draft") return { auto_advance, automatically_finalizes_at: at };
  if (invoice.status !== "open") throw invalid("You can only change `auto_advance` on a draft or open invoice.");
  return { auto_advance, next_payment_attempt: invoice.collection_method === "charge_automatically" ? at : null };
}

function update(state: State, params: Stripe.InvoiceUpdateParams, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id);
  const { default_payment_method, description, footer } = params;
  requireAttached(state, default_payment_method, invoice.customer);
  const changes = {
    ...given({ default_payment_method, description, footer }),
    ...advancing(state, invoice, params.auto_advance),
    metadata: mergeMetadata(invoice.metadata, params.metadata),
  };
  return state.change(invoice, changes, "invoice.updated");
}

function finalizeDraft(state: State, params: Stripe.InvoiceFinalizeInvoiceParams, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id);
  if (invoice.status === "draft") state.change(invoice, advancing(state, invoice, params.auto_advance));
  return finalize(state, invoice);
}

function pay(state: State, params: Stripe.InvoicePayParams, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id);
  if (invoice.status === "paid") throw invalid("Invoice is already paid");
  if (invoice.status === "void") throw invalid("This invoice can no longer be paid.");
  requireAttached(state, params.payment_method, invoice.customer);
  if (invoice.status === "draft" && finalize(state, invoice).status === "paid") return invoice;
  if (params.paid_out_of_band) {
    cancelOpenPayment(state, invoice);
    markPaid(state, invoice);
    return invoice;
  }
  const decline = collect(state, invoice, { by: "merchant", paymentMethod: params.payment_method });
  if (decline) throw decline;
  return invoice;
}

function send(state: State, _: object, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id);
  if (invoice.collection_method !== "send_invoice")
    throw invalid("You can only manually send an invoice if its collection method is `send_invoice`.");
  if (invoice.status === "draft") finalize(state, invoice);
  state.emit("invoice.sent", invoice);
  return invoice;
}

function markUncollectible(state: State, _: object, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id);
  if (invoice.status !== "open") throw invalid("You can only pass in open invoices. This invoice isn't open.");
  const status_transitions = { ...invoice.status_transitions, marked_uncollectible_at: state.timeOf(invoice.customer) };
  const marked = { status: "uncollectible", auto_advance: false, next_payment_attempt: null, status_transitions };
  return state.change(invoice, marked, "invoice.marked_uncollectible");
}

function deleteDraft(state: State, _: object, id: string): object {
  const invoice = state.get("invoice", id);
  if (invoice.status !== "draft" || invoice.billing_reason !== "manual")
    throw invalid("You can only delete one-off draft invoices.");
  for (const item of state.all("invoiceitem").filter((one) => one.invoice === id)) state.remove(item);
  return state.remove(invoice, "invoice.deleted");
}

const editableFields = { auto_advance: flag, default_payment_method: text, description: text, footer: text, metadata };

export const invoiceEndpoints: Endpoint[] = [
  endpoint(
    "POST /v1/invoices",
    "invoice",
    {
      ...editableFields,
      automatic_tax: common.automaticTax,
      collection_method: common.collectionMethod,
      currency,
      customer: required(text),
      days_until_due: count,
      default_tax_rates: (value, param) => common.taxRates(value, param) || [],
      discounts: common.discounts,
      default_source: text,
      due_date: timestamp,
      pending_invoice_items_behavior: oneOf("exclude", "include"),
      subscription: text,
    },
    create,
  ),
  endpoint(
    "POST /v1/invoices/create_preview",
    "invoice",
    {
      automatic_tax: common.automaticTax,
      customer: text,
      preview_mode: oneOf("next", "recurring"),
      schedule: text,
      schedule_details: fields({ phases, proration_behavior: common.prorationBehavior }),
      subscription: text,
      subscription_details: fields(billingChangeFields),
    },
    previewInvoice,
  ),
  endpoint("POST /v1/invoices/:id", "invoice", { ...editableFields, metadata: or(metadata, "") }, update),
  endpoint("POST /v1/invoices/:id/finalize", "invoice", { auto_advance: flag }, finalizeDraft),
  endpoint(
    "POST /v1/invoices/:id/pay",
    "invoice",
    { off_session: flag, paid_out_of_band: flag, payment_method: text },
    pay,
  ),
  endpoint("POST /v1/invoices/:id/send", "invoice", {}, send),
  endpoint("POST /v1/invoices/:id/void", "invoice", {}, (state, _, id) => voidInvoice(state, state.get("invoice", id))),
  endpoint("POST /v1/invoices/:id/mark_uncollectible", "invoice", {}, markUncollectible),
  endpoint("DELETE /v1/invoices/:id", "invoice", {}, deleteDraft),
  endpoint<Stripe.PaginationParams>("GET /v1/invoices/:id/lines", "invoice", paging, (state, params, id) => {
    const lines = state.invoiceLines.get(id) ?? linesOf(state, state.get("invoice", id));
    return pageOf(lines, params, `/v1/invoices/${id}/lines`);
  }),
  retrieval("/v1/invoices", "invoice"),
  listing<"invoice", Stripe.InvoiceListParams>(
    "/v1/invoices",
    "invoice",
    {
      collection_method: common.collectionMethod,
      customer: text,
      status: oneOf("draft", "open", "paid", "uncollectible", "void"),
      subscription: text,
    },
    { subscription: ({ parent }, id) => !id || parent?.subscription_details?.subscription === id },
  ),

  retrieval("/v1/invoice_payments", "invoice_payment"),
  listing<"invoice_payment", Stripe.InvoicePaymentListParams>(
    "/v1/invoice_payments",
    "invoice_payment",
    {
      invoice: text,
      payment: fields({ type: required(oneOf("payment_intent")), payment_intent: text }),
      status: oneOf("canceled", "open", "paid"),
    },
    { payment: ({ payment }, wanted) => !wanted || payment.payment_intent === wanted.payment_intent },
  ),
];
