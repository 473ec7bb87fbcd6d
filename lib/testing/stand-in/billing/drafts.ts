// Invoices before they are finalized.
import type Stripe from "stripe";
import { groupBy } from "../../../billing/common/collections.ts";
import { idOf, listOf, nulls } from "../state/fields.ts";
import type { State } from "../state/state.ts";
import { type Billable, lineFor, lineOfItem, pendingItems } from "./lines.ts";
import { minimumCharge } from "./payments.ts";
import { addedTaxOf, discountsOn, taxesOn, totalOf } from "./totals.ts";

const LINES_SHOWN = 10;

export const linesOf = (state: State, invoice: Stripe.Invoice): Stripe.InvoiceLineItem[] =>
  state.invoiceLines.get(invoice.id) ?? invoice.lines.data;

export const automaticTax = (enabled = false): Stripe.Invoice.AutomaticTax => ({
  enabled,
  ...nulls("disabled_reason liability provider status"),
});

export const parentFor = ({ id, metadata }: Stripe.Subscription): Stripe.Invoice.Parent => ({
  type: "subscription_details",
  quote_details: null,
  subscription_details: { subscription: id, metadata },
});

/** An empty draft, which is not stored yet. */
export function newInvoice(state: State, customer: Stripe.Customer, fields: Partial<Stripe.Invoice>): Stripe.Invoice {
  const created = state.timeOf(customer);
  return {
    id: state.id("in"),
    object: "invoice",
    amount_due: 0,
    amount_overpaid: 0,
    amount_paid: 0,
    amount_remaining: 0,
    amount_shipping: 0,
    attempt_count: 0,
    attempted: false,
    auto_advance: false,
    automatic_tax: automaticTax(),
    billing_reason: "manual",
    collection_method: "charge_automatically",
    created,
    currency: customer.currency ?? "usd",
    customer: customer.id,
    customer_email: customer.email,
    customer_name: customer.name ?? null,
    default_tax_rates: [],
    discounts: [],
    issuer: { type: "self" },
    lines: listOf([], ""),
    livemode: false,
    metadata: {},
    payment_settings: nulls("default_mandate payment_method_options payment_method_types"),
    period_end: created,
    period_start: created,
    post_payment_credit_notes_amount: 0,
    pre_payment_credit_notes_amount: 0,
    starting_balance: 0,
    status: "draft",
    status_transitions: nulls("finalized_at marked_uncollectible_at paid_at voided_at"),
    subtotal: 0,
    test_clock: customer.test_clock ?? null,
    total: 0,
    ...nulls(
      "account_country account_name account_tax_ids application automatically_finalizes_at custom_fields",
      "customer_account customer_address customer_phone customer_shipping customer_tax_exempt default_payment_method",
      "default_source description due_date effective_at ending_balance footer from_invoice hosted_invoice_url",
      "invoice_pdf last_finalization_error latest_revision next_payment_attempt number on_behalf_of parent",
      "receipt_number rendering shipping_cost shipping_details statement_descriptor subtotal_excluding_tax",
      "total_discount_amounts total_excluding_tax total_pretax_credit_amounts total_taxes webhooks_delivered_at",
    ),
    ...fields,
  };
}

function taxRatesOf(state: State, invoice: Stripe.Invoice, line: Stripe.InvoiceLineItem): Stripe.TaxRate[] {
  const ownRates = state.find("invoiceitem", line.parent?.invoice_item_details?.invoice_item)?.tax_rates;
  return ownRates?.length ? ownRates : invoice.default_tax_rates;
}

/** Gives the invoice these lines, and gives back the amounts that follow from them and the customer's balance. */
export function withLines(
  state: State,
  invoice: Stripe.Invoice,
  given: Stripe.InvoiceLineItem[],
): Partial<Stripe.Invoice> {
  const discountable = given.map((line) => (line.discountable ? Math.max(0, line.amount) : 0));
  const discounts = discountsOn(state, invoice.discounts, discountable);
  const lines = given.map((line, n) => {
    const discount_amounts = discounts[n] ?? [];
    const taxes = taxesOn(line.amount - totalOf(discount_amounts), taxRatesOf(state, invoice, line));
    return { ...line, invoice: invoice.id, discount_amounts, taxes };
  });
  state.invoiceLines.set(invoice.id, lines);

  const taxes = lines.flatMap((line) => line.taxes);
  const byDiscount = groupBy(discounts.flat(), ({ discount }) => discount);
  const subtotal = totalOf(lines);
  const total = subtotal - totalOf(discounts.flat()) + addedTaxOf(taxes);
  const starting_balance = state.get("customer", invoice.customer).balance;
  const owed = total + starting_balance;
  // A credit, or less than can be charged, stays on the customer's balance.
  const amount_due = owed < minimumCharge(invoice.currency) ? 0 : owed;
  return {
    lines: listOf(lines, `/v1/invoices/${invoice.id}/lines`, LINES_SHOWN),
    subtotal,
    subtotal_excluding_tax: subtotal - totalOf(taxes) + addedTaxOf(taxes),
    total,
    total_excluding_tax: total - totalOf(taxes),
    total_discount_amounts: [...byDiscount].map(([discount, parts]) => ({ discount, amount: totalOf(parts) })),
    total_taxes: taxes,
    starting_balance,
    amount_due,
    amount_remaining: amount_due,
  };
}

/** A subscription's draft for these billables and its pending items. It is not stored yet. */
export function subscriptionDraft(
  state: State,
  subscription: Stripe.Subscription,
  billables: readonly Billable[],
  fields: Partial<Stripe.Invoice>,
): Stripe.Invoice {
  const customer = state.get("customer", subscription.customer);
  const invoice = newInvoice(state, customer, {
    auto_advance: true,
    automatic_tax: automaticTax(subscription.automatic_tax.enabled),
    collection_method: subscription.collection_method,
    currency: subscription.currency,
    default_tax_rates: subscription.default_tax_rates ?? [],
    discounts: subscription.discounts.map(idOf),
    parent: parentFor(subscription),
    ...fields,
  });
  const pending = pendingItems(state, customer, subscription).filter(({ currency }) => currency === invoice.currency);
  const lines = [...pending.map((item) => lineOfItem(state, item)), ...billables.map((one) => lineFor(state, one))];
  return Object.assign(invoice, withLines(state, invoice, lines));
}

/** Stores a draft, which takes the invoice items of its lines. */
export function saveDraft(state: State, invoice: Stripe.Invoice): Stripe.Invoice {
  for (const line of linesOf(state, invoice)) {
    const item = state.find("invoiceitem", line.parent?.invoice_item_details?.invoice_item);
    if (item) state.change(item, { invoice: invoice.id });
  }
  return state.add(invoice, "invoice.created");
}
