// Credit notes. One for an open invoice lowers what is due, and one for a paid invoice gives money or credit back.
import type Stripe from "stripe";
import { sum } from "../../../billing/common/collections.ts";
import { idOf, listOf, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam, noSuch } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { cancelOpenPayment, markPaid, paymentsOf } from "./collection.ts";
import { linesOf } from "./drafts.ts";
import { createRefund } from "./payments.ts";
import { addedTaxOf, totalOf } from "./totals.ts";

type Params = Stripe.CreditNoteCreateParams;
type Line = Stripe.CreditNoteLineItem;

/** A line takes its share of the invoice line's discounts and taxes. */
function lineFor(state: State, invoice: Stripe.Invoice, params: Stripe.CreditNoteCreateParams.Line): Line {
  const { invoice_line_item: id, quantity = null } = params;
  const credited = linesOf(state, invoice).find((line) => line.id === id);
  if (params.type === "invoice_line_item" && !credited) throw noSuch("line item", id ?? "", "lines");
  const unitAmount = credited ? credited.amount / (credited.quantity ?? 1) : (params.unit_amount ?? 0);
  const amount = params.amount ?? Math.round(unitAmount * (quantity ?? 1));
  if (credited && amount > credited.amount) throw invalid("A line cannot be credited for more than its amount.");
  const shareOf = (whole: number): number => Math.round((whole * amount) / (credited?.amount || 1));
  return {
    id: state.id("cnli"),
    object: "credit_note_line_item",
    amount,
    description: params.description ?? credited?.description ?? null,
    discount_amount: shareOf(totalOf(credited?.discount_amounts)),
    discount_amounts: [],
    ...(id && { invoice_line_item: id }),
    livemode: false,
    pretax_credit_amounts: [],
    quantity,
    tax_rates: [],
    taxes: (credited?.taxes ?? []).map((tax) => ({ ...tax, amount: shareOf(tax.amount) })),
    type: params.type,
    ...nulls("metadata unit_amount unit_amount_decimal"),
  };
}

/** It is not stored, and has no refunds yet. */
export function previewCreditNote(state: State, params: Params): Stripe.CreditNote {
  const invoice = state.get("invoice", params.invoice, "invoice");
  if (invoice.status === "draft" || invoice.status === "void")
    throw invalid(`You cannot create a credit note for a ${invoice.status} invoice.`);
  if (params.amount === undefined && !params.lines) throw missingParam("amount");
  const given = params.lines ?? [{ type: "custom_line_item", amount: params.amount }];
  const lines = given.map((line) => lineFor(state, invoice, line));
  const taxes = lines.flatMap((line) => line.taxes ?? []);
  const discount_amount = sum(lines.map((line) => line.discount_amount));
  const total = totalOf(lines) - discount_amount + addedTaxOf(taxes);
  const credited = invoice.pre_payment_credit_notes_amount + invoice.post_payment_credit_notes_amount;
  if (total > invoice.total - credited)
    throw invalid(`The credit note amount (${total}) is more than can be credited (${invoice.total - credited}).`);
  const pre_payment_amount = Math.min(total, invoice.amount_remaining);
  const id = state.id("cn");
  const earlier = state.all("credit_note").filter((note) => note.invoice === invoice.id);
  return {
    id,
    object: "credit_note",
    amount: total,
    amount_shipping: 0,
    created: state.timeOf(invoice.customer),
    currency: invoice.currency,
    customer: idOf(invoice.customer ?? ""),
    discount_amount,
    discount_amounts: [],
    invoice: invoice.id,
    lines: listOf(lines, `/v1/credit_notes/${id}/lines`),
    livemode: false,
    memo: params.memo ?? null,
    metadata: mergeMetadata({}, params.metadata),
    number: `${invoice.number}-CN-${String(earlier.length + 1).padStart(2, "0")}`,
    out_of_band_amount: params.out_of_band_amount ?? null,
    pdf: "",
    post_payment_amount: total - pre_payment_amount,
    pre_payment_amount,
    pretax_credit_amounts: [],
    reason: params.reason ?? null,
    refunds: [],
    status: "issued",
    subtotal: totalOf(lines),
    total,
    total_excluding_tax: total - totalOf(taxes),
    total_taxes: taxes,
    type: pre_payment_amount ? "pre_payment" : "post_payment",
    ...nulls(
      "customer_account customer_balance_transaction effective_at shipping_cost subtotal_excluding_tax voided_at",
    ),
  };
}

function refundOf(state: State, invoice: Stripe.Invoice, amount: number): Stripe.Refund {
  const intent = paymentsOf(state, invoice).find(({ status }) => status === "paid")?.payment.payment_intent;
  if (!intent) throw invalid("The invoice has no payment to refund.", { param: "refund_amount" });
  return createRefund(state, { payment_intent: idOf(intent), amount });
}

export function createCreditNote(state: State, params: Params): Stripe.CreditNote {
  const note = previewCreditNote(state, params);
  const invoice = state.get("invoice", note.invoice);
  const { refund_amount = 0, credit_amount = 0, out_of_band_amount = 0 } = params;
  const refunds = (params.refunds ?? []).map(({ refund = "", amount_refunded }) => ({
    id: refund,
    amount: amount_refunded ?? state.get("refund", refund, "refunds").amount,
  }));
  if (totalOf(refunds) + refund_amount + credit_amount + out_of_band_amount !== note.post_payment_amount)
    throw invalid(`The refunds, credit and out-of-band amount must add up to ${note.post_payment_amount}.`);
  if (refund_amount) refunds.push(refundOf(state, invoice, refund_amount));
  note.refunds = refunds.map(({ id, amount }) => ({
    type: "refund",
    refund: id,
    amount_refunded: amount,
    payment_record_refund: null,
  }));
  if (credit_amount) {
    const customer = state.get("customer", note.customer);
    state.change(customer, { balance: customer.balance - credit_amount }, "customer.updated");
    note.customer_balance_transaction = state.id("cbtxn");
  }
  state.add(note, "credit_note.created");

  const lowered = {
    amount_due: invoice.amount_due - note.pre_payment_amount,
    amount_remaining: invoice.amount_remaining - note.pre_payment_amount,
    pre_payment_credit_notes_amount: invoice.pre_payment_credit_notes_amount + note.pre_payment_amount,
    post_payment_credit_notes_amount: invoice.post_payment_credit_notes_amount + note.post_payment_amount,
  };
  state.change(invoice, lowered, "invoice.updated");
  if (note.pre_payment_amount) cancelOpenPayment(state, invoice);
  if (note.pre_payment_amount && !invoice.amount_remaining) markPaid(state, invoice);
  return note;
}
