// A random Stripe account. It keeps what it did beside the events, so that the truth needs no reading of them.
import { StripeAccount } from "../../lib/testing/stripe-account.ts";
import type { StripeObject } from "../../lib/testing/stripe-objects.ts";
import type { Dice } from "./world/dice.ts";

export const USERS = ["user_a", "user_b", "user_c"];

const PLANS = [
  ["price_starter"],
  ["price_pro"],
  ["price_pro_yearly"],
  ["price_pro", { id: "price_seat", product: "prod_seat", quantity: 4 }],
  ["price_unlisted"],
  ["price_archive"],
  ["price_starter", "price_archive"],
  // One price, before and after it has lost the lookup key by which it matched.
  [{ id: "price_retired", lookup_key: "starter" }],
  [{ id: "price_retired" }],
];

const DAY = 86_400;
const FROM_BALANCE = { billing_reason: "subscription_cycle", total: 2900, amount_due: 0 };

export interface Subscription {
  object: StripeObject;
  checkout?: StripeObject;
  /** Each status that it has had, in order. */
  statuses: string[];
  /** When it last became past due. */
  pastDueAt?: number;
}

export interface Invoice {
  object: StripeObject;
  subscription: Subscription | null;
  refunded: number;
}

export interface Purchase {
  /** The session, else the invoice, else the PaymentIntent. Money goes back on this one. */
  object: StripeObject;
  invoice?: Invoice;
  intent?: StripeObject;
  productKey: string;
  quantity: number;
  amount: number;
  isPaid: boolean;
  hasFailed?: boolean;
  refunded: number;
  /** How much of that was its tax alone. */
  taxRefunded?: number;
  /** Two of its objects can arrive before anything ties them together, and the first gives it its id. */
  hasEitherId?: boolean;
}

/** An invoice's fields for these lines. */
function billing(legacy: boolean, ...lines: [price: string, amount: number, quantity: number][]) {
  const total = lines.reduce((sum, [, amount]) => sum + amount, 0);
  const data = lines.map(([id, amount, quantity]) => {
    const isPack = id === "price_pack";
    const now = {
      parent: { type: isPack ? "invoice_item_details" : "subscription_item_details" },
      pricing: { price_details: { price: id, product: `prod_${id}` } },
    };
    const before = { type: isPack ? "invoiceitem" : "subscription", price: { id, product: `prod_${id}` } };
    return { amount, quantity, ...(legacy ? before : now) };
  });
  return { amount_due: total, subtotal: total, total, lines: { data, has_more: false } };
}

export class History {
  readonly stripe: StripeAccount;
  readonly payers: StripeObject[] = [];
  readonly subscriptions: Subscription[] = [];
  readonly purchases: Purchase[] = [];
  readonly invoices: Invoice[] = [];
  readonly disputes: { object: StripeObject; paidFor: StripeObject }[] = [];
  /** What the app says through the API: the owner of a Stripe customer. */
  readonly links = new Map<string, string>();
  /** And the owner of one object. */
  readonly assignments = new Map<string, string>();
  /** What Stripe answers when it is asked for a session's line items. */
  readonly lineItems = new Map<string, object[]>();
  /** The prices that some event shows with a lookup key. */
  readonly keyedPrices = new Set<string>();
  /** Events that cannot complete, with their status. */
  readonly oddEvents = new Map<string, "failed" | "ignored">();
  /** What only a person can settle, as "kind subject". */
  readonly troubles: string[] = [];
  readonly #dice: Dice;
  readonly #refundEvents: ("refund" | "charge")[];

  constructor(dice: Dice, now: number) {
    this.#dice = dice;
    this.stripe = new StripeAccount({ random: dice.random, legacy: dice.chance(0.3), now });
    this.#refundEvents = dice.pick([["refund", "charge"], ["refund"], ["charge"]]);
    dice.times(1, 2, (n) => this.#addPayer(n));
    if (dice.chance(0.15)) this.#addPurchase(null);
    if (dice.chance(0.25)) this.#addOddity();
  }

  /** The app's calls, as paths and bodies. They can be made at any time. */
  get apiCalls(): [string, object][] {
    return [
      ...[...this.links].map(([stripeCustomerId, id]) => ["/v1/customers", { id, stripeCustomerId }]),
      ...[...this.assignments].map(([stripeId, customerId]) => ["/v1/ownership", { stripeId, customerId }]),
    ];
  }

  #perhapsAssign(...objects: (StripeObject | undefined)[]) {
    if (this.#dice.chance(0.12))
      this.assignments.set(this.#dice.pick(objects.filter(Boolean)).id, this.#dice.pick(USERS));
  }

  #someOwner = (likelihood: number) => (this.#dice.chance(likelihood) ? { customerId: this.#dice.pick(USERS) } : {});
  #someReference = () => (this.#dice.chance(0.4) ? this.#dice.pick(USERS) : null);
  #perhapsWait = () => this.stripe.wait(this.#dice.pick([0, 0, 1, 60]));

  #somePlan() {
    const plan = this.#dice.pick(PLANS);
    if (plan[0].lookup_key) this.keyedPrices.add(plan[0].id);
    return plan;
  }

  #addPayer(n: number) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const details = { name: `Payer ${n}`, email: `payer${n}@example.com`, metadata: this.#someOwner(0.3) };
    const payer = stripe.customer(details, "customer.created");
    this.payers.push(payer);
    if (dice.chance(0.3)) this.links.set(payer.id, USERS[n]);
    dice.times(1, 3, () => {
      stripe.wait(1);
      dice.pick([
        () => this.#addSubscription(payer),
        () => this.#addSubscription(payer),
        () => this.#addPurchase(payer),
        () => this.#addPurchase(payer),
        () => this.#perhapsAssign(this.#addInvoice(payer, null, { metadata: this.#someOwner(0.3) }).object),
        () => this.#addPackByInvoice(payer, null),
        () => this.#addPackByIntent(payer),
        () => stripe.change("customer.updated", payer, { name: stripe.id("name"), metadata: this.#someOwner(0.7) }),
      ])();
    });
  }

  #addSubscription(payer: StripeObject) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const status = dice.pick(["active", "active", "trialing", "incomplete"]);
    const object = stripe.subscribe(payer, this.#somePlan(), { status, metadata: this.#someOwner(0.4) });
    const subscription: Subscription = { object, statuses: [status] };
    this.subscriptions.push(subscription);
    if (dice.chance(0.4)) {
      const names = { metadata: this.#someOwner(0.3), client_reference_id: this.#someReference() };
      subscription.checkout = stripe.subscriptionCheckout(payer, object, names);
    }
    this.#perhapsAssign(object, subscription.checkout);
    if (status === "active" && dice.chance(0.15)) this.#failFirstDebit(payer, subscription);
    const changeStatus = () => {
      const next = dice.pick(["active", "past_due", "unpaid"].filter((other) => other !== object.status));
      subscription.statuses.push(next);
      if (next === "past_due") subscription.pastDueAt = stripe.now;
      stripe.update(object, { status: next });
    };
    // More than one commit can move.
    if (dice.chance(0.02)) dice.times(9, 9, () => this.#addInvoice(payer, subscription));
    dice.times(0, 5, () => {
      this.#perhapsWait();
      dice.pick([
        changeStatus,
        changeStatus,
        () => stripe.update(object, { cancel_at_period_end: !object.cancel_at_period_end }),
        () => stripe.switchPlan(object, this.#somePlan()),
        () => stripe.update(object, { metadata: this.#someOwner(0.8) }),
        () => this.#addInvoice(payer, subscription),
        dice.pick([
          () => this.#addInvoice(payer, subscription),
          () => this.#addPackByInvoice(payer, subscription),
          () => stripe.pay(this.#bill(payer, subscription, FROM_BALANCE).object),
          () => stripe.update(object, { pause_collection: object.pause_collection ? null : { behavior: "void" } }),
          // Three days after this, the run is under way.
          () => stripe.update(object, { cancel_at: object.cancel_at ? null : stripe.now - 2 * DAY }),
        ]),
      ])();
    });
    this.#perhapsWait();
    if (dice.chance(0.25)) stripe.cancel(object);
  }

  #bill(payer: StripeObject, subscription: Subscription | null, fields: object): Invoice {
    // Which invoice is the latest goes by when each was made.
    this.stripe.wait(1);
    const invoice = {
      object: this.stripe.invoice(payer, subscription?.object ?? null, fields),
      subscription,
      refunded: 0,
    };
    this.invoices.push(invoice);
    this.stripe.finalize(invoice.object);
    return invoice;
  }

  #failFirstDebit(payer: StripeObject, subscription: Subscription) {
    const { object } = this.#bill(payer, subscription, { billing_reason: "subscription_create" });
    this.stripe.failPayment(object);
    this.stripe.change("invoice.voided", object, { status: "void" });
  }

  #addInvoice(payer: StripeObject, subscription: Subscription | null, fields = {}) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const invoice = this.#bill(payer, subscription, fields);
    const { object } = invoice;
    if (dice.chance(0.3)) stripe.failPayment(object);
    this.#perhapsWait();
    if (dice.chance(0.3)) return invoice;
    stripe.payByCard(object);
    if (dice.chance(0.25)) this.#addDispute(object);
    else if (dice.chance(0.2)) this.#addRefund(invoice, dice.pick([1000, 2900]));
    return invoice;
  }

  #succeed(id: string, payer: StripeObject | null, amount: number, fields: object): StripeObject {
    const paid = { amount, amount_received: amount, currency: "usd", customer: payer?.id ?? null, status: "succeeded" };
    const intent = { id, object: "payment_intent", created: this.stripe.now, ...paid, ...fields };
    this.stripe.emit("payment_intent.succeeded", intent);
    // What the account's refunds and disputes look for.
    return { ...intent, amount_total: amount, payment_intent: id };
  }

  #perhapsReturn(purchase: Purchase, total: number) {
    const dice = this.#dice;
    if (dice.chance(0.5)) dice.times(1, 2, () => this.#addRefund(purchase, total / dice.pick([2, 4])));
    if (dice.chance(0.25)) this.#addDispute(purchase.object);
  }

  #addPackByIntent(payer: StripeObject) {
    const quantity = this.#dice.between(1, 2);
    const amount = 5000 * quantity;
    const metadata = { ...this.#someOwner(0.5), productKey: "credits-1000", quantity: String(quantity) };
    const object = this.#succeed(this.stripe.id("pi"), payer, amount, { metadata });
    const purchase = { object, productKey: "credits-1000", quantity, amount, isPaid: true, refunded: 0 };
    this.purchases.push(purchase);
    this.#perhapsAssign(object);
    this.#perhapsReturn(purchase, amount);
  }

  #addPackByInvoice(payer: StripeObject, subscription: Subscription | null) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const quantity = dice.between(1, 2);
    const amount = 5000 * quantity;
    const naming = { productKey: "credits-1000", quantity: String(quantity) };
    const isNamed = !subscription && dice.chance(0.3);
    const lines = [
      isNamed ? [] : [["price_pack", amount, quantity]],
      subscription ? [["price_pro", 3000, 1]] : [],
    ].flat();
    const totals = isNamed ? { amount_due: amount, subtotal: amount, total: amount } : billing(stripe.legacy, ...lines);
    const metadata = subscription ? {} : { ...this.#someOwner(0.4), ...(isNamed && naming) };
    const invoice = this.#bill(payer, subscription, { ...totals, metadata });
    const { object } = invoice;
    stripe.payByCard(object);
    const purchase: Purchase = {
      object,
      invoice,
      productKey: "credits-1000",
      quantity,
      amount,
      isPaid: true,
      refunded: 0,
    };
    this.purchases.push(purchase);
    if (!subscription && dice.chance(0.4)) {
      const id = object.payment_intent ?? stripe.events.at(-1).data.object.payment.payment_intent;
      purchase.intent = this.#succeed(id, payer, amount, { metadata: { ...metadata, ...naming } });
      purchase.hasEitherId = true;
    }
    if (!subscription) this.#perhapsAssign(object, purchase.intent);
    this.#perhapsReturn(purchase, totals.total);
    invoice.refunded = purchase.refunded;
  }

  /** A checkout's own invoice and PaymentIntent may tell of the same payment. */
  #addCompanions(payer: StripeObject | null, purchase: Purchase, invoice: Invoice | undefined) {
    const { object: session, quantity, amount, productKey } = purchase;
    if (invoice) {
      this.stripe.pay(invoice.object);
      purchase.invoice = invoice;
    }
    if (productKey !== "credits-1000" || !this.#dice.chance(0.3)) return;
    const metadata = { productKey, quantity: String(quantity) };
    const payment_details = { order_reference: this.#dice.pick([session.id, null]) };
    purchase.intent = this.#succeed(session.payment_intent, payer, amount, { metadata, payment_details });
    purchase.hasEitherId = Boolean(invoice);
  }

  #addPurchase(payer: StripeObject | null) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const way = dice.pick(["metadata", "metadata", "link", "line items", "lifetime"]);
    const productKey = way === "lifetime" ? "lifetime" : "credits-1000";
    const quantity = way === "metadata" || way === "line items" ? dice.between(1, 3) : 1;
    const amount = way === "lifetime" ? 19_900 : 5000 * quantity;
    const isNamed = way === "metadata" || way === "lifetime";
    const isDelayed = dice.chance(0.25);
    const hasInvoice = payer && !isDelayed && productKey === "credits-1000" && dice.chance(0.3);
    const invoice = hasInvoice
      ? this.#bill(payer, null, billing(stripe.legacy, ["price_pack", amount, quantity]))
      : undefined;
    const tax = !invoice && dice.chance(0.15) ? 800 : 0;
    const object = stripe.checkout(payer, {
      invoice: invoice?.object.id ?? null,
      total_details: { amount_tax: tax },
      amount_subtotal: amount,
      amount_total: amount,
      client_reference_id: this.#someReference(),
      metadata: { ...this.#someOwner(0.5), ...(isNamed && { productKey, quantity: String(quantity) }) },
      payment_link: way === "link" ? "plink_credits" : null,
      payment_status: isDelayed ? "unpaid" : "paid",
    });
    const price = { id: `price_${productKey}`, lookup_key: productKey, product: `prod_${productKey}`, metadata: {} };
    this.lineItems.set(object.id, [{ price, quantity }]);
    const purchase: Purchase = { object, productKey, quantity, amount, isPaid: !isDelayed, refunded: 0 };
    this.purchases.push(purchase);
    this.#perhapsWait();
    if (isDelayed && dice.chance(0.6)) {
      purchase.isPaid = true;
      stripe.change("checkout.session.async_payment_succeeded", object, { payment_status: "paid" });
    } else if (isDelayed && dice.chance(0.5)) {
      purchase.hasFailed = true;
      stripe.change("checkout.session.async_payment_failed", object, {});
    }
    if (purchase.isPaid) this.#addCompanions(payer, purchase, invoice);
    this.#perhapsAssign(object, invoice?.object, purchase.intent);
    if (purchase.isPaid && tax) {
      stripe.refund(object, tax, this.#refundEvents);
      purchase.refunded = purchase.taxRefunded = tax;
    } else if (purchase.isPaid) {
      this.#perhapsReturn(purchase, amount);
    }
    if (invoice) invoice.refunded = purchase.refunded;
  }

  #addRefund(purchase: Purchase | Invoice, amount: number) {
    this.#perhapsWait();
    const refund = this.stripe.refund(purchase.object, amount, this.#refundEvents);
    if (this.#refundEvents.includes("refund") && this.#dice.chance(0.2)) {
      this.stripe.wait();
      this.stripe.failRefund(purchase.object, refund);
      this.stripe.wait();
    } else {
      purchase.refunded += amount;
    }
  }

  #addDispute(paidFor: StripeObject) {
    const object = this.stripe.dispute(paidFor);
    this.disputes.push({ object, paidFor });
    this.#perhapsWait();
    if (this.#dice.chance(0.6)) this.stripe.closeDispute(object, this.#dice.pick(["won", "lost"]));
  }

  #addOddity() {
    const { stripe, oddEvents, troubles } = this;
    this.#dice.pick([
      () => oddEvents.set(stripe.emit("payout.paid", { id: stripe.id("po") }).id, "ignored"),
      () => {
        const { id } = stripe.emit("customer.subscription.updated", { id: stripe.id("sub"), items: "unreadable" });
        oddEvents.set(id, "failed");
        troubles.push(`failed_event ${id}`);
      },
      () => {
        const { id } = Object.assign(stripe.emit("customer.created", stripe.customer()), { livemode: true });
        oddEvents.set(id, "ignored");
        troubles.push(`foreign_event ${id}`);
      },
      () => {
        const neverSent = { id: stripe.id("sub"), object: "subscription", created: stripe.now, metadata: {} };
        troubles.push(`invoice_waiting ${stripe.invoice(this.payers[0], neverSent).id}`);
      },
      // Too large for one item.
      () => stripe.change("customer.updated", this.payers[0], { description: "é".repeat(130_000) }),
    ])();
  }
}
