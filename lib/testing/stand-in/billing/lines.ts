// Invoice lines, and the invoice items that wait for an invoice.
import type Stripe from "stripe";
import { decimal, idOf, nulls } from "../state/fields.ts";
import type { Reference, State } from "../state/state.ts";
import type { Period } from "./periods.ts";

/** One thing to be billed. */
export interface Billable {
  amount: number;
  currency: string;
  description: string | null;
  period: Period;
  price: Stripe.Price | null;
  quantity: number;
  proration: boolean;
  metadata: Stripe.Metadata;
  subscriptionItem?: Stripe.SubscriptionItem;
}

const pricingOf = ({ price, amount, quantity }: Billable): Stripe.InvoiceLineItem.Pricing => ({
  type: "price_details",
  ...(price && { price_details: { price: price.id, product: idOf(price.product) } }),
  unit_amount_decimal: decimal(price?.unit_amount ?? amount / quantity),
});

function parentOf(billable: Billable, item?: Stripe.InvoiceItem): Stripe.InvoiceLineItem.Parent {
  const { proration, subscriptionItem } = billable;
  const subscription = subscriptionItem?.subscription ?? item?.parent?.subscription_details?.subscription ?? null;
  const details = { proration, proration_details: { credited_items: null }, subscription };
  if (!subscriptionItem) {
    const invoice_item_details = { ...details, invoice_item: item?.id ?? "" };
    return { type: "invoice_item_details", invoice_item_details, subscription_item_details: null };
  }
  const origin = { invoice_item: item?.id ?? null, subscription_item: subscriptionItem.id };
  const subscription_item_details = { ...details, ...origin };
  return { type: "subscription_item_details", subscription_item_details, invoice_item_details: null };
}

export function lineFor(state: State, billable: Billable, item?: Stripe.InvoiceItem): Stripe.InvoiceLineItem {
  const { amount, currency, description, period, quantity, proration, metadata } = billable;
  return {
    id: state.id("il"),
    object: "line_item",
    amount,
    subtotal: amount,
    currency,
    description,
    discountable: item?.discountable ?? !proration,
    discounts: [],
    livemode: false,
    metadata,
    parent: parentOf(billable, item),
    period,
    pricing: pricingOf(billable),
    quantity,
    quantity_decimal: decimal(quantity),
    ...nulls("discount_amounts invoice pretax_credit_amounts subscription taxes"),
  };
}

export function lineOfItem(state: State, item: Stripe.InvoiceItem): Stripe.InvoiceLineItem {
  const price = state.find("price", item.pricing?.price_details?.price) ?? null;
  return lineFor(state, { ...item, price, metadata: item.metadata ?? {} }, item);
}

export function addInvoiceItem(
  state: State,
  customer: Reference,
  billable: Billable,
  fields: Partial<Stripe.InvoiceItem> = {},
): Stripe.InvoiceItem {
  const { amount, currency, description, period, quantity, proration, metadata, subscriptionItem: owner } = billable;
  const subscription_details = owner && { subscription: owner.subscription, subscription_item: owner.id };
  const item: Stripe.InvoiceItem = {
    id: state.id("ii"),
    object: "invoiceitem",
    amount,
    currency,
    customer: idOf(customer),
    date: state.timeOf(customer),
    description,
    discountable: !proration && amount >= 0,
    discounts: [],
    livemode: false,
    metadata,
    parent: subscription_details ? { type: "subscription_details", subscription_details } : null,
    period,
    pricing: pricingOf(billable),
    proration,
    quantity,
    quantity_decimal: decimal(quantity),
    tax_rates: [],
    test_clock: state.testClockOf(customer)?.id ?? null,
    ...nulls("customer_account invoice"),
    ...fields,
  };
  return state.add(item, "invoiceitem.created");
}

/** Oldest first. A subscription's invoice takes its own pending items, and those of no subscription. */
export function pendingItems(state: State, customer: Reference, subscription?: Reference): Stripe.InvoiceItem[] {
  const isWanted = ({ parent }: Stripe.InvoiceItem): boolean =>
    !subscription || !parent || parent.subscription_details?.subscription === idOf(subscription);
  const pending = state.all("invoiceitem").filter((item) => item.customer === idOf(customer) && !item.invoice);
  return pending.filter(isWanted).reverse();
}
