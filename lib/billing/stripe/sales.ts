// Reads the three objects that can tell of a purchase into one shape.

import type { z } from "zod";
import type { Price } from "../catalogue/catalogue.ts";
import { sum } from "../common/collections.ts";
import type { LineItem, SaleState } from "../facts/facts.ts";
import type * as shapes from "./shapes.ts";
import { contact, lineItem, payerOf, price } from "./states.ts";

type InvoiceLine = z.infer<typeof shapes.invoiceLine>;

function sessionStatus(object: z.infer<typeof shapes.session>, eventType: string): SaleState["status"] {
  // A failed debit looks like a pending one; only the event's type tells them apart.
  if (eventType.endsWith(".async_payment_failed") || eventType.endsWith(".expired")) return "failed";
  if (object.status === "expired") return "failed";
  if (eventType.endsWith(".async_payment_succeeded")) return "paid";
  const isSettled = object.payment_status === "paid" || object.payment_status === "no_payment_required";
  return isSettled && object.status !== "open" ? "paid" : "pending";
}

export function session(object: z.infer<typeof shapes.session>, eventType: string): SaleState {
  const shipping = object.shipping_cost?.amount_total ?? object.total_details?.amount_shipping;
  return {
    payerId: object.customer ?? object.customer_account,
    created: object.created,
    isPurchase: object.mode === "payment",
    status: sessionStatus(object, eventType),
    subscriptionId: object.subscription,
    paymentId: object.payment_intent,
    paymentLink: object.payment_link,
    ...(object.invoice && { invoiceId: object.invoice }),
    ...(!object.invoice && object.invoice_creation?.enabled && { awaitsInvoice: true }),
    ...(object.currency_conversion && { priceCurrency: object.currency_conversion.source_currency }),
    subtotal: object.currency_conversion?.amount_subtotal ?? object.amount_subtotal ?? object.amount_total ?? 0,
    amount: object.amount_total ?? 0,
    ...(object.total_details?.amount_tax && { tax: object.total_details.amount_tax }),
    ...(shipping && { shipping }),
    currency: object.currency ?? "",
    clientReferenceId: object.client_reference_id,
    contact: object.customer_details && contact(object.customer_details.name, object.customer_details.email),
    metadata: object.metadata,
  };
}

export function sessionLine(line: z.infer<typeof shapes.sessionLine>): LineItem {
  return { ...lineItem(line), ...(line.amount_total !== null && { amount: line.amount_total }) };
}

export const saleRank = ({ status }: SaleState): number => ["pending", "failed", "paid"].indexOf(status);

/** Since 2025-03-31 a line has only the ids of its price and product. */
function priceOfLine(line: InvoiceLine): Price | null {
  if (line.price) return price(line.price);
  const details = line.pricing?.price_details;
  if (!details) return null;
  if (typeof details.price !== "string") return price(details.price);
  return { id: details.price, lookupKey: null, product: details.product, productKey: null };
}

const discountOf = (line: InvoiceLine): number => sum(line.discount_amounts?.map(({ amount }) => amount) ?? []);

const netAmountOf = (line: InvoiceLine): number => (line.amount ?? 0) - discountOf(line);

/** Null for a line that cannot be a purchase: a proration, a credit, or an amount with no price. */
export function invoiceLine(line: InvoiceLine): LineItem | null {
  const { parent } = line;
  const linePrice = priceOfLine(line);
  const amount = netAmountOf(line);
  const isProration = line.proration || (parent?.invoice_item_details ?? parent?.subscription_item_details)?.proration;
  if (!linePrice || isProration || amount < 0) return null;
  const isSubscriptionItem = line.type === "subscription" || parent?.type === "subscription_item_details";
  const quantity = Math.floor(line.quantity ?? 1);
  const item = { price: linePrice, quantity, amount, ...(line.id && { lineId: line.id }) };
  return isSubscriptionItem ? { ...item, isSubscriptionItem } : item;
}

const NOT_A_SESSION = { isPurchase: true, paymentLink: null, clientReferenceId: null } as const;

export function invoice(object: z.infer<typeof shapes.invoice>, subscriptionId: string | null): SaleState {
  const amount = object.total ?? object.amount_due;
  const tax = amount - (object.total_excluding_tax ?? amount);
  // A test clock's time is not ours.
  const paidAt = !object.test_clock && object.status_transitions?.paid_at;
  const lines = object.lines?.data ?? [];
  const linesTotal =
    lines.some((line) => discountOf(line) > 0) && !object.lines?.has_more && sum(lines.map(netAmountOf));
  return {
    ...NOT_A_SESSION,
    source: "invoice",
    payerId: payerOf(object),
    created: object.created,
    status: "paid",
    subscriptionId,
    paymentId: null,
    subtotal: object.subtotal ?? amount,
    amount,
    ...(tax > 0 && { tax }),
    ...(object.shipping_cost?.amount_total && { shipping: object.shipping_cost.amount_total }),
    currency: object.currency,
    ...(paidAt && { paidAt }),
    ...(object.pre_payment_credit_notes_amount && { amountWaived: object.pre_payment_credit_notes_amount }),
    lines: lines.flatMap((line) => invoiceLine(line) ?? []),
    ...(linesTotal && { linesTotal }),
    ...(object.lines?.has_more && { hasMoreLines: true }),
    contact: contact(object.customer_name, object.customer_email),
    metadata: object.metadata,
  };
}

export function paymentIntent(object: z.infer<typeof shapes.paymentIntent>): SaleState {
  // A partial capture takes less than was asked for.
  const amount = object.amount_received || object.amount;
  return {
    ...NOT_A_SESSION,
    source: "payment_intent",
    payerId: object.customer ?? object.customer_account,
    created: object.created,
    status: object.status === "succeeded" ? "paid" : "pending",
    subscriptionId: null,
    paymentId: object.id,
    subtotal: amount,
    amount,
    currency: object.currency,
    contact: contact(null, object.receipt_email),
    metadata: object.metadata,
  };
}
