// Invoices from their finalization on.
import type Stripe from "stripe";
import { DAY, HOUR, idOf } from "../state/fields.ts";
import { invalid, type Refusal } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { linesOf, withLines } from "./drafts.ts";
import { confirm, createPaymentIntent } from "./payments.ts";
import {
  afterFailure,
  afterPayment,
  afterVoiding,
  endSubscription,
  subscriptionDecidedBy,
  subscriptionOf,
} from "./status.ts";

/** The days from each failed attempt to the next. After the last, the subscription is canceled. */
const RETRY_DAYS = [3, 5, 7];

export const paymentsOf = (state: State, invoice: Stripe.Invoice): Stripe.InvoicePayment[] =>
  state.all("invoice_payment").filter((payment) => payment.invoice === invoice.id);

const openPaymentOf = (state: State, invoice: Stripe.Invoice): Stripe.InvoicePayment | undefined =>
  paymentsOf(state, invoice).find(({ status }) => status === "open");

function openPayment(state: State, invoice: Stripe.Invoice): Stripe.InvoicePayment {
  const { amount_remaining: amount, currency, customer } = invoice;
  const intent = createPaymentIntent(state, { amount, currency, customer, description: "Payment for Invoice" });
  return state.add<Stripe.InvoicePayment>({
    id: state.id("inpay"),
    object: "invoice_payment",
    amount_paid: null,
    amount_requested: amount,
    created: intent.created,
    currency,
    invoice: invoice.id,
    is_default: true,
    livemode: false,
    payment: { type: "payment_intent", payment_intent: intent.id },
    status: "open",
    status_transitions: { canceled_at: null, paid_at: null },
  });
}

export function cancelOpenPayment(state: State, invoice: Stripe.Invoice): void {
  const payment = openPaymentOf(state, invoice);
  if (!payment) return;
  const canceled_at = state.timeOf(invoice.customer);
  state.change(payment, { status: "canceled", status_transitions: { canceled_at, paid_at: null } });
  const intent = state.get("payment_intent", payment.payment.payment_intent ?? null);
  state.change(intent, { status: "canceled", canceled_at }, "payment_intent.canceled");
}

export function markPaid(state: State, invoice: Stripe.Invoice, changes: Partial<Stripe.Invoice> = {}): void {
  const status_transitions = { ...invoice.status_transitions, paid_at: state.timeOf(invoice.customer) };
  const paid = { status: "paid", amount_paid: invoice.amount_due, amount_remaining: 0, attempted: true };
  const settled = { auto_advance: false, next_payment_attempt: null, status_transitions };
  state.change(invoice, { ...paid, ...settled, ...changes }, "invoice.updated");
  state.emit("invoice.paid", invoice);
  afterPayment(state, invoice);
}

/** It takes no money. With `auto_advance`, the first attempt comes an hour later. */
export function finalize(state: State, invoice: Stripe.Invoice): Stripe.Invoice {
  if (invoice.status !== "draft") throw invalid("This invoice is already finalized, you can't re-finalize it.");
  const customer = state.get("customer", invoice.customer);
  const now = state.timeOf(customer);
  Object.assign(invoice, withLines(state, invoice, linesOf(state, invoice)));
  const ending_balance = invoice.total + invoice.starting_balance - invoice.amount_due;
  const sequence = customer.next_invoice_sequence ?? 1;
  const billed = { balance: ending_balance, currency: invoice.currency, next_invoice_sequence: sequence + 1 };
  state.change(customer, billed, ending_balance === customer.balance ? undefined : "customer.updated");

  const isCharged = invoice.auto_advance && invoice.collection_method === "charge_automatically";
  const finalized = {
    status: "open",
    automatically_finalizes_at: null,
    effective_at: now,
    ending_balance,
    hosted_invoice_url: `${state.origin}/invoice/${invoice.id}`,
    next_payment_attempt: isCharged && invoice.amount_due ? now + HOUR : null,
    number: `${customer.invoice_prefix ?? "TEST"}-${String(sequence).padStart(4, "0")}`,
    status_transitions: { ...invoice.status_transitions, finalized_at: now },
  };
  state.change(invoice, finalized, "invoice.finalized");
  if (invoice.amount_due) openPayment(state, invoice);
  else markPaid(state, invoice);
  return invoice;
}

/** The invoice's own, or else its subscription's, or else its customer's. */
export function defaultPaymentMethod(state: State, invoice: Stripe.Invoice): string | undefined {
  const chosen =
    invoice.default_payment_method ??
    subscriptionOf(state, invoice)?.default_payment_method ??
    state.find("customer", invoice.customer)?.invoice_settings?.default_payment_method;
  return chosen ? idOf(chosen) : undefined;
}

function recordFailure(state: State, invoice: Stripe.Invoice, decline: Refusal, isAutomatic: boolean): void {
  const subscription = subscriptionDecidedBy(state, invoice);
  const isRetried = invoice.auto_advance && subscription?.status !== "incomplete" && !subscription?.pending_update;
  const days = isRetried ? RETRY_DAYS[invoice.attempt_count] : undefined;
  const retry = { next_payment_attempt: days ? state.timeOf(invoice.customer) + days * DAY : null };
  const counted = isAutomatic || !invoice.attempted ? { attempt_count: invoice.attempt_count + 1, ...retry } : {};
  state.change(invoice, { attempted: true, ...counted }, "invoice.updated");
  state.emit("invoice.payment_failed", invoice);
  if (decline.details.code === "authentication_required") state.emit("invoice.payment_action_required", invoice);
  afterFailure(state, invoice);
  if (subscription && isAutomatic && isRetried && !days)
    endSubscription(state, subscription, { reason: "payment_failed" });
}

export interface Attempt {
  by: "stripe" | "merchant" | "customer";
  paymentMethod?: string | undefined;
}

/** Tries to charge an open invoice. It gives the decline, if there is one. */
export function collect(state: State, invoice: Stripe.Invoice, { by, paymentMethod }: Attempt): Refusal | undefined {
  const payment = openPaymentOf(state, invoice) ?? openPayment(state, invoice);
  const intent = state.get("payment_intent", payment.payment.payment_intent ?? null);
  const method = paymentMethod ?? defaultPaymentMethod(state, invoice);
  const decline = method
    ? confirm(state, intent, method, by === "customer")
    : invalid("This customer has no attached payment source or default payment method.", { code: "resource_missing" });
  if (decline) {
    recordFailure(state, invoice, decline, by === "stripe");
    return decline;
  }
  markPaid(state, invoice, { attempt_count: invoice.attempt_count + 1 });
  state.emit("invoice.payment_succeeded", invoice);
  const status_transitions = { canceled_at: null, paid_at: state.timeOf(invoice.customer) };
  state.change(payment, { status: "paid", amount_paid: intent.amount, status_transitions }, "invoice_payment.paid");
  return undefined;
}

/** Finalizes a draft, and then charges or sends it. */
export function issue(state: State, invoice: Stripe.Invoice, attempt: Attempt = { by: "stripe" }): void {
  if (finalize(state, invoice).status !== "open") return;
  if (invoice.collection_method === "send_invoice") state.emit("invoice.sent", invoice);
  else collect(state, invoice, attempt);
}

export function voidInvoice(state: State, invoice: Stripe.Invoice): Stripe.Invoice {
  if (invoice.status !== "open" && invoice.status !== "uncollectible")
    throw invalid("You can only pass in open invoices. This invoice isn't open.");
  cancelOpenPayment(state, invoice);
  const customer = state.find("customer", invoice.customer);
  const usedBalance = invoice.starting_balance - (invoice.ending_balance ?? 0);
  if (customer) state.change(customer, { balance: customer.balance + usedBalance }, "customer.updated");
  const status_transitions = { ...invoice.status_transitions, voided_at: state.timeOf(invoice.customer) };
  const voided = { status: "void", auto_advance: false, next_payment_attempt: null, status_transitions };
  state.change(invoice, voided, "invoice.voided");
  afterVoiding(state, invoice);
  return invoice;
}
