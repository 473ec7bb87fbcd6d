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
  // One price, before and after it has lost the lookup key by which it matched.
  [{ id: "price_retired", lookup_key: "starter" }],
  [{ id: "price_retired" }],
];

export interface Subscription {
  object: StripeObject;
  checkout?: StripeObject;
  /** Each status that it has had, in order. */
  statuses: string[];
}

export interface Purchase {
  object: StripeObject;
  productKey: string;
  quantity: number;
  isPaid: boolean;
  hasFailed?: boolean;
  refunded: number;
}

export class History {
  readonly stripe: StripeAccount;
  readonly payers: StripeObject[] = [];
  readonly subscriptions: Subscription[] = [];
  readonly purchases: Purchase[] = [];
  readonly invoices: { object: StripeObject; subscription: Subscription | null }[] = [];
  readonly disputes: { object: StripeObject; paidFor: StripeObject }[] = [];
  /** What the app says through the API: the owner of a Stripe customer. */
  readonly links = new Map<string, string>();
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
        () => this.#addInvoice(payer, null),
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
    const changeStatus = () => {
      const next = dice.pick(["active", "past_due", "unpaid"].filter((other) => other !== object.status));
      subscription.statuses.push(next);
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
      ])();
    });
    this.#perhapsWait();
    if (dice.chance(0.25)) stripe.cancel(object);
  }

  #addInvoice(payer: StripeObject, subscription: Subscription | null) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const object = stripe.invoice(payer, subscription?.object ?? null);
    this.invoices.push({ object, subscription });
    stripe.finalize(object);
    if (dice.chance(0.3)) stripe.failPayment(object);
    this.#perhapsWait();
    if (dice.chance(0.3)) return;
    stripe.payByCard(object);
    if (dice.chance(0.25)) this.#addDispute(object);
  }

  #addPurchase(payer: StripeObject | null) {
    const [dice, stripe] = [this.#dice, this.stripe];
    const way = dice.pick(["metadata", "metadata", "link", "line items", "lifetime"]);
    const productKey = way === "lifetime" ? "lifetime" : "credits-1000";
    const quantity = way === "metadata" || way === "line items" ? dice.between(1, 3) : 1;
    const amount = way === "lifetime" ? 19_900 : 5000 * quantity;
    const isNamed = way === "metadata" || way === "lifetime";
    const isDelayed = dice.chance(0.25);
    const object = stripe.checkout(payer, {
      amount_subtotal: amount,
      amount_total: amount,
      client_reference_id: this.#someReference(),
      metadata: { ...this.#someOwner(0.5), ...(isNamed && { productKey, quantity: String(quantity) }) },
      payment_link: way === "link" ? "plink_credits" : null,
      payment_status: isDelayed ? "unpaid" : "paid",
    });
    const price = { id: `price_${productKey}`, lookup_key: productKey, product: `prod_${productKey}`, metadata: {} };
    this.lineItems.set(object.id, [{ price, quantity }]);
    const purchase: Purchase = { object, productKey, quantity, isPaid: !isDelayed, refunded: 0 };
    this.purchases.push(purchase);
    this.#perhapsWait();
    if (isDelayed && dice.chance(0.6)) {
      purchase.isPaid = true;
      stripe.change("checkout.session.async_payment_succeeded", object, { payment_status: "paid" });
    } else if (isDelayed && dice.chance(0.5)) {
      purchase.hasFailed = true;
      stripe.change("checkout.session.async_payment_failed", object, {});
    }
    if (!purchase.isPaid) return;
    if (dice.chance(0.5)) dice.times(1, 2, () => this.#addRefund(purchase, amount / dice.pick([2, 4])));
    if (dice.chance(0.25)) this.#addDispute(object);
  }

  #addRefund(purchase: Purchase, amount: number) {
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
