// A model of a Stripe account: it keeps objects, and records the event that Stripe sends for each change.
import { createHmac } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Random } from "./random.ts";
import { DAY } from "./stand-in/state/fields.ts";
import {
  type Fields,
  newCharge,
  newCustomer,
  newInvoice,
  newSession,
  newSubscription,
  type PriceSpec,
  planFields,
  type StripeObject,
} from "./stripe-objects.ts";

export interface StripeEvent extends Fields {
  id: string;
  type: string;
  created: number;
  livemode: boolean;
  data: { object: Fields; previous_attributes?: Fields };
}

export interface AccountOptions {
  random?: Random;
  /** Selects the object shapes from before API version 2025-03-31. */
  legacy?: boolean;
  /** Stripe's clock at the start, in seconds. The default is two days ago. */
  now?: number;
}

const ID_LETTERS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** The `Stripe-Signature` header for a body. `at` is in seconds. */
export function stripeSignature(
  body: string | Uint8Array,
  secret: string,
  at: number = Math.floor(Date.now() / 1000),
): string {
  return `t=${at},v1=${createHmac("sha256", secret).update(`${at}.`).update(body).digest("hex")}`;
}

const isPlain = (value: unknown): value is Fields =>
  value !== null && typeof value === "object" && !Array.isArray(value);

/** Stripe's rule: changed keys only, nested objects key by key, arrays whole, an added key as null. */
function previousAttributes(before: Fields, after: Fields): Fields {
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return Object.fromEntries(
    changed.map((key) => {
      const [was, is] = [before[key], after[key]];
      return [key, isPlain(was) && isPlain(is) ? previousAttributes(was, is) : (was ?? null)];
    }),
  );
}

export class StripeAccount {
  /** In their true order. */
  readonly events: StripeEvent[] = [];
  /** Every event, whether or not it has been taken. */
  readonly history: StripeEvent[] = [];
  /** Every object as it is now, by id. */
  readonly objects = new Map<string, StripeObject>();
  readonly legacy: boolean;
  /** Stripe's clock, in seconds. Events share a second until `wait` is called. */
  now: number;
  readonly #random: Random;
  readonly #charges = new Map<string, StripeObject>();

  constructor({
    random = Math.random,
    legacy = false,
    now = Math.floor(Date.now() / 1000) - 2 * DAY,
  }: AccountOptions = {}) {
    this.#random = random;
    this.legacy = legacy;
    this.now = now;
  }

  id(prefix: string): string {
    return `${prefix}_${Array.from({ length: 24 }, () => ID_LETTERS[Math.floor(this.#random() * ID_LETTERS.length)]).join("")}`;
  }

  wait(seconds = 60): void {
    this.now += seconds;
  }

  /** The events since the last call. */
  take(): StripeEvent[] {
    return this.events.splice(0);
  }

  emit(type: string, object: Fields, before?: Fields): StripeEvent {
    const event = structuredClone({
      id: this.id("evt"),
      object: "event",
      api_version: this.legacy ? "2024-06-20" : "2026-12-16.endive",
      created: this.now,
      data: { object, ...(before && { previous_attributes: previousAttributes(before, object) }) },
      livemode: false,
      pending_webhooks: 1,
      request: { id: this.id("req"), idempotency_key: null },
      type,
    });
    this.events.push(event);
    this.history.push(event);
    return event;
  }

  /** Changes an object in place and records the event. */
  change(type: string, object: StripeObject, changes: Fields): StripeEvent {
    const before = structuredClone(object);
    Object.assign(object, changes);
    return this.emit(type, object, /\.(updated|refunded)$/.test(type) ? before : undefined);
  }

  #add(object: StripeObject, fields: Fields, type?: string): StripeObject {
    Object.assign(object, fields);
    this.objects.set(object.id, object);
    if (type) this.emit(type, object);
    return object;
  }

  /** A Stripe customer. It records no event unless given a type, such as `customer.created`. */
  customer(fields: Fields = {}, type?: string): StripeObject {
    return this.#add(newCustomer(this), fields, type);
  }

  subscribe(customer: StripeObject, prices: PriceSpec | PriceSpec[], fields: Fields = {}): StripeObject {
    return this.#add(newSubscription(this, customer, prices), fields, "customer.subscription.created");
  }

  update(subscription: StripeObject, changes: Fields): StripeEvent {
    return this.change("customer.subscription.updated", subscription, changes);
  }

  /** With a `start`, a new period begins then. */
  switchPlan(
    subscription: StripeObject,
    prices: PriceSpec | PriceSpec[],
    start: number = subscription.created,
  ): StripeEvent {
    return this.update(subscription, planFields(this, subscription.id, prices, start));
  }

  cancel(subscription: StripeObject): StripeEvent {
    const ended = { status: "canceled", canceled_at: this.now, ended_at: this.now };
    return this.change("customer.subscription.deleted", subscription, ended);
  }

  /** A paid Checkout Session in payment mode, for $50. A null customer is a guest. */
  checkout(customer: StripeObject | null, fields: Fields = {}, type = "checkout.session.completed"): StripeObject {
    return this.#add(newSession(this, customer), fields, type);
  }

  subscriptionCheckout(customer: StripeObject, subscription: StripeObject, fields: Fields = {}): StripeObject {
    return this.checkout(customer, {
      mode: "subscription",
      subscription: subscription.id,
      payment_intent: null,
      ...fields,
    });
  }

  /** A draft invoice for $29. */
  invoice(
    customer: StripeObject,
    subscription: StripeObject | null,
    fields: Fields = {},
    type = "invoice.created",
  ): StripeObject {
    return this.#add(newInvoice(this, customer, subscription), fields, type);
  }

  finalize(invoice: StripeObject): StripeEvent {
    const token = this.id("test") + this.id("").repeat(2);
    return this.change("invoice.finalized", invoice, {
      status: "open",
      hosted_invoice_url: `https://invoice.stripe.com/i/acct_1/${token}`,
      invoice_pdf: `https://pay.stripe.com/invoice/acct_1/${token}/pdf`,
    });
  }

  #attempted = (invoice: StripeObject): Fields => ({
    attempted: true,
    attempt_count: Number(invoice.attempt_count) + 1,
  });

  failPayment(invoice: StripeObject): StripeEvent {
    return this.change("invoice.payment_failed", invoice, this.#attempted(invoice));
  }

  pay(invoice: StripeObject, fields: Fields = {}): StripeEvent {
    const paid = { status: "paid", amount_paid: invoice.amount_due, amount_remaining: 0 };
    return this.change("invoice.paid", invoice, { ...paid, ...this.#attempted(invoice), ...fields });
  }

  /** Pays an invoice with a payment that can then be refunded or disputed. */
  payByCard(invoice: StripeObject): void {
    const payment_intent = this.id("pi");
    const charge = this.#charge(invoice, payment_intent);
    this.pay(invoice, this.legacy ? { payment_intent, charge: charge.id } : {});
    if (this.legacy) return;
    const payment = { id: this.id("inpay"), object: "invoice_payment", created: this.now };
    const details = { invoice: invoice.id, payment: { type: "payment_intent", payment_intent }, status: "paid" };
    this.#add(payment, details, "invoice_payment.paid");
  }

  #charge(paidFor: StripeObject, paymentIntent: unknown = paidFor.payment_intent): StripeObject {
    if (paidFor.object === "charge") return paidFor;
    const charge = this.#charges.get(paidFor.id) ?? this.#add(newCharge(this, paidFor, paymentIntent), {});
    this.#charges.set(paidFor.id, charge);
    return charge;
  }

  #about(paidFor: StripeObject, prefix: string, object: string): StripeObject {
    const { id: charge, payment_intent, currency } = this.#charge(paidFor);
    return { id: this.id(prefix), object, created: this.now, charge, payment_intent, currency, metadata: {} };
  }

  /** `via` names the families of events that the Stripe endpoint is subscribed to. */
  refund(paidFor: StripeObject, amount: number, via: ("refund" | "charge")[] = ["refund", "charge"]): StripeObject {
    const charge = this.#charge(paidFor);
    const fields = { amount, reason: null, status: "succeeded" };
    const refund = this.#add(
      this.#about(paidFor, "re", "refund"),
      fields,
      via.includes("refund") ? "refund.created" : undefined,
    );
    const total = Number(charge.amount_refunded) + amount;
    const changes = { amount_refunded: total, refunded: total === charge.amount };
    if (via.includes("charge")) this.change("charge.refunded", charge, changes);
    else Object.assign(charge, changes);
    return refund;
  }

  failRefund(paidFor: StripeObject, refund: StripeObject): StripeEvent {
    const charge = this.#charge(paidFor);
    Object.assign(charge, { amount_refunded: Number(charge.amount_refunded) - Number(refund.amount), refunded: false });
    return this.change("refund.failed", refund, { status: "failed", failure_reason: "expired_or_canceled_card" });
  }

  dispute(paidFor: StripeObject, fields: Fields = {}): StripeObject {
    const evidence_details = { due_by: this.now + 14 * DAY, has_evidence: false, past_due: false, submission_count: 0 };
    const opened = {
      amount: this.#charge(paidFor).amount,
      evidence_details,
      reason: "fraudulent",
      status: "needs_response",
    };
    return this.#add(this.#about(paidFor, "dp", "dispute"), { ...opened, ...fields }, "charge.dispute.created");
  }

  closeDispute(dispute: StripeObject, status: "won" | "lost" | "warning_closed"): StripeEvent {
    return this.change("charge.dispute.closed", dispute, { status });
  }

  fraudWarning(paidFor: StripeObject): StripeObject {
    const warning = this.#about(paidFor, "issfr", "radar.early_fraud_warning");
    return this.#add(
      warning,
      { actionable: true, fraud_type: "made_with_stolen_card" },
      "radar.early_fraud_warning.created",
    );
  }
}
