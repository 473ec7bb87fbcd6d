// The fields that are read from Stripe's objects, in the API shapes from before and since 2025-03-31.
import * as z from "zod";
import type { Metadata } from "../wire/wire.ts";

const LAST_SECOND_OF_9999 = 253_402_300_799;

const orNull = <Schema extends z.ZodType>(schema: Schema): z.ZodDefault<z.ZodNullable<Schema>> =>
  schema.nullable().default(null);

const id = z.string().min(1).max(255);
const text = orNull(z.string());
const time = z.int().min(0).max(LAST_SECOND_OF_9999);
/** An id, which Stripe's API may have expanded into its object. */
const reference = orNull(z.union([id, z.object({ id }).transform((expanded) => expanded.id)]));
/** `previous_attributes` shows a key that did not exist yet as null. */
const metadata = z
  .custom<object | null>((value) => typeof value === "object", "expected an object")
  .optional()
  .transform(
    (given): Metadata => Object.fromEntries(Object.entries(given ?? {}).filter(([, v]) => typeof v === "string")),
  );

const paidBy = { customer: reference, customer_account: reference };
const shipping = { shipping_cost: orNull(z.object({ amount_total: z.int() })) };
const period = { current_period_start: orNull(time), current_period_end: orNull(time) };
const payment = { payment_intent: reference, charge: reference };

export const event = z.object({
  id,
  type: z.string(),
  created: time,
  data: z.object({ object: z.unknown(), previous_attributes: z.unknown().optional() }),
});

export const withMetadata = z.object({ metadata });

export const price = z.object({
  id,
  lookup_key: text,
  product: reference,
  metadata,
  billing_scheme: text,
  recurring: orNull(z.object({ interval: text, interval_count: orNull(z.int()), usage_type: text })),
});

export const lineItem = z.object({ price, quantity: orNull(z.int().nonnegative()) });

export const sessionLine = lineItem.extend({ amount_total: orNull(z.int()) });

const proration = orNull(z.object({ proration: orNull(z.boolean()) }));

export const invoiceLine = z.object({
  id: text,
  amount: orNull(z.int()),
  discount_amounts: orNull(z.array(z.object({ amount: z.int() }))),
  quantity: orNull(z.number()),
  type: text,
  proration: orNull(z.boolean()),
  price: orNull(price),
  parent: orNull(z.object({ type: text, invoice_item_details: proration, subscription_item_details: proration })),
  pricing: orNull(z.object({ price_details: orNull(z.object({ price: z.union([id, price]), product: reference })) })),
});

export const subscription = z.object({
  id,
  ...paidBy,
  ...period,
  created: time,
  status: z.string(),
  billing_cycle_anchor: orNull(time),
  cancel_at: orNull(time),
  cancel_at_period_end: orNull(z.boolean()),
  trial_end: orNull(time),
  ended_at: orNull(time),
  cancellation_details: orNull(z.object({ reason: text })),
  pause_collection: orNull(z.object({ behavior: text })),
  test_clock: reference,
  schedule: reference,
  items: z.object({ data: z.array(lineItem.extend(period)), has_more: orNull(z.boolean()) }),
  metadata,
});

export const session = z.object({
  id,
  ...paidBy,
  created: time,
  mode: z.string(),
  status: text,
  payment_status: z.string(),
  subscription: reference,
  payment_intent: reference,
  payment_link: reference,
  invoice: reference,
  invoice_creation: orNull(z.object({ enabled: orNull(z.boolean()) })),
  ...shipping,
  total_details: orNull(z.object({ amount_tax: orNull(z.int()), amount_shipping: orNull(z.int()) })),
  currency_conversion: orNull(z.object({ amount_subtotal: z.int(), source_currency: z.string() })),
  amount_subtotal: orNull(z.int()),
  amount_total: orNull(z.int()),
  currency: text,
  client_reference_id: text,
  customer_details: orNull(z.object({ name: text, email: text })),
  metadata,
});

export const invoice = z.object({
  id,
  ...paidBy,
  ...payment,
  created: time,
  status: z.string(),
  subscription: reference,
  parent: orNull(z.object({ subscription_details: orNull(z.object({ subscription: reference })) })),
  payments: orNull(z.object({ data: z.array(z.object({ status: text, payment: z.object(payment) })) })),
  lines: orNull(z.object({ data: z.array(invoiceLine), has_more: orNull(z.boolean()) })),
  number: text,
  billing_reason: text,
  status_transitions: orNull(z.object({ paid_at: orNull(time) })),
  subtotal: orNull(z.int()),
  total: orNull(z.int()),
  total_excluding_tax: orNull(z.int()),
  ...shipping,
  test_clock: reference,
  pre_payment_credit_notes_amount: orNull(z.int()),
  post_payment_credit_notes_amount: orNull(z.int()),
  metadata,
  amount_due: z.int(),
  amount_paid: z.int(),
  amount_overpaid: orNull(z.int()),
  attempt_count: orNull(z.int()),
  currency: z.string(),
  period_start: orNull(time),
  period_end: orNull(time),
  hosted_invoice_url: text,
  invoice_pdf: text,
  customer_name: text,
  customer_email: text,
});

export const paymentIntent = z.object({
  id,
  ...paidBy,
  created: time,
  status: z.string(),
  amount: z.int(),
  amount_received: orNull(z.int()),
  currency: z.string(),
  receipt_email: text,
  invoice: reference,
  payment_details: orNull(z.object({ order_reference: text })),
  metadata,
});

const creditNoteLine = z.object({
  invoice_line_item: text,
  amount: z.int(),
  discount_amount: orNull(z.int()),
  quantity: orNull(z.number()),
});

export const creditNote = z.object({
  id,
  invoice: reference,
  created: time,
  status: z.string(),
  type: text,
  amount: z.int(),
  post_payment_amount: orNull(z.int()),
  out_of_band_amount: orNull(z.int()),
  customer_balance_transaction: reference,
  lines: orNull(z.object({ data: z.array(creditNoteLine), has_more: orNull(z.boolean()) })),
  refund: reference,
  refunds: orNull(z.array(z.object({ amount_refunded: z.int() }))),
});

export const customer = z.object({
  id,
  created: orNull(time),
  deleted: orNull(z.boolean()),
  name: text,
  email: text,
  metadata,
});

export const invoicePayment = z.object({
  id,
  invoice: reference,
  amount_paid: orNull(z.int()),
  payment: z.object(payment),
});

export const charge = z.object({ id, payment_intent: reference, amount_refunded: z.int().nonnegative() });

export const refund = z.object({
  id,
  ...payment,
  created: time,
  amount: z.int().nonnegative(),
  status: text,
  metadata,
});

export const dispute = z.object({
  id,
  ...payment,
  status: z.string(),
  reason: text,
  amount: z.int().nonnegative(),
  currency: z.string(),
  evidence_details: orNull(z.object({ due_by: orNull(time) })),
});

export const fraudWarning = z.object({ id, ...payment, fraud_type: text });
