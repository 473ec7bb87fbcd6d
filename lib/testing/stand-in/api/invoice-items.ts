import type Stripe from "stripe";
import { chosenPrice, nameOf } from "../billing/catalogue.ts";
import { linesOf, withLines } from "../billing/drafts.ts";
import { addInvoiceItem, type Billable, lineOfItem } from "../billing/lines.ts";
import { chosenTaxRates } from "../billing/totals.ts";
import { given, mergeMetadata } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { taxBehavior } from "./common-params.ts";
import { type Endpoint, endpoint, listing, retrieval } from "./endpoint.ts";
import * as form from "./form.ts";

const { fields, flag, list, metadata, or, required, text, timestamp } = form;

type Params = Stripe.InvoiceItemCreateParams;

function draftOf(state: State, id: string): Stripe.Invoice {
  const invoice = state.get("invoice", id, "invoice");
  if (invoice.status === "draft") return invoice;
  throw invalid("You can only change the items of a draft invoice.", { code: "invoice_not_editable" });
}

function billableFor(state: State, params: Params, defaultCurrency: string): Billable {
  const { amount, pricing, price_data, quantity = 1, unit_amount_decimal } = params;
  if (amount !== undefined && (params.quantity ?? pricing ?? price_data ?? unit_amount_decimal) !== undefined)
    throw invalid("`amount` cannot be combined with a quantity, a unit amount or a price.", { param: "amount" });
  const price = pricing || price_data ? chosenPrice(state, { price: pricing?.price, price_data }) : null;
  if (price?.recurring) throw invalid("The price specified is recurring, but this field only accepts one-time prices.");
  const unitAmount = amount ?? price?.unit_amount ?? unit_amount_decimal;
  if (unitAmount === undefined) throw missingParam("amount");
  const now = state.timeOf(params.customer);
  const { period = { start: now, end: now } } = params;
  if (period.end < period.start) throw invalid("The period must not end before it starts.", { param: "period" });
  return {
    amount: Math.round(Number(unitAmount) * quantity),
    currency: price?.currency ?? params.currency ?? defaultCurrency,
    description: params.description ?? (price && nameOf(state, price)),
    metadata: mergeMetadata({}, params.metadata),
    period,
    price,
    proration: false,
    quantity,
  };
}

function create(state: State, params: Params): Stripe.InvoiceItem {
  const customer = state.get("customer", params.customer ?? "", "customer");
  const invoice = params.invoice ? draftOf(state, params.invoice) : undefined;
  const billable = billableFor(state, params, invoice?.currency ?? customer.currency ?? "usd");
  if (invoice && (invoice.customer !== customer.id || invoice.currency !== billable.currency))
    throw invalid("An invoice item must have its invoice's customer and currency.", { param: "invoice" });
  const subscription = params.subscription && state.get("subscription", params.subscription, "subscription").id;
  const item = addInvoiceItem(state, customer, billable, {
    ...given({ discountable: params.discountable, invoice: invoice?.id }),
    parent: subscription ? { type: "subscription_details", subscription_details: { subscription } } : null,
    tax_rates: chosenTaxRates(state, params.tax_rates),
  });
  if (!invoice) return item;
  const lines = [...linesOf(state, invoice), lineOfItem(state, item)];
  state.change(invoice, withLines(state, invoice, lines), "invoice.updated");
  return item;
}

function remove(state: State, _: object, id: string): object {
  const item = state.get("invoiceitem", id);
  if (typeof item.invoice === "string") {
    const invoice = draftOf(state, item.invoice);
    const lines = linesOf(state, invoice).filter(({ parent }) => parent?.invoice_item_details?.invoice_item !== id);
    state.change(invoice, withLines(state, invoice, lines), "invoice.updated");
  }
  return state.remove(item, "invoiceitem.deleted");
}

export const invoiceItemEndpoints: Endpoint[] = [
  endpoint(
    "POST /v1/invoiceitems",
    "invoiceitem",
    {
      amount: form.signedAmount,
      currency: form.currency,
      customer: required(text),
      description: text,
      discountable: flag,
      invoice: text,
      metadata: or(metadata, ""),
      period: fields({ start: required(timestamp), end: required(timestamp) }),
      price_data: fields({ currency: required(form.currency), product: required(text), unit_amount: form.amount }),
      pricing: fields({ price: text }),
      quantity: form.count,
      subscription: text,
      tax_behavior: taxBehavior,
      tax_code: or(text, ""),
      tax_rates: list(text),
      unit_amount_decimal: form.number as unknown as form.Reader<Stripe.Decimal>,
    },
    create,
  ),
  endpoint("DELETE /v1/invoiceitems/:id", "invoiceitem", {}, remove),
  retrieval("/v1/invoiceitems", "invoiceitem"),
  listing<"invoiceitem", Stripe.InvoiceItemListParams>(
    "/v1/invoiceitems",
    "invoiceitem",
    { customer: text, invoice: text, pending: flag },
    { pending: ({ invoice }, isPending) => isPending === undefined || isPending === !invoice },
  ),
];
