// What a history must end in, worked out from the rules alone. It shares no code with the billing core.
import { type History, type Purchase, type Subscription, USERS } from "../history.ts";

const FREE = { sso: false, seats: 1, calls: 100 };
const STARTER = { planKey: "starter", sso: false, seats: 3, calls: 1000 };
const PRO = { planKey: "pro", sso: true, seats: 10, calls: 10_000 };
const PLAN_OF_PRICE = { price_starter: STARTER, price_pro: PRO, price_pro_yearly: PRO };
const GRANTING = ["active", "trialing", "past_due"];

const total = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

const named = ({ object, checkout = object }: Subscription | Purchase) =>
  object.metadata.customerId ?? checkout.metadata.customerId ?? checkout.client_reference_id;

export class Truth {
  readonly history: History;
  /** By Stripe's id: what each object's snapshot must hold. */
  readonly objects = new Map<string, { customerId: string }>();
  /** Everyone who owns something, or may have for a while. */
  readonly customerIds: string[];

  constructor(history: History) {
    this.history = history;
    const { subscriptions, purchases, invoices, disputes, payers } = history;
    for (const subscription of subscriptions) {
      const { id, status, cancel_at_period_end: cancelAtPeriodEnd } = subscription.object;
      const planKey = this.#planOf(subscription)?.planKey ?? "unknown";
      this.objects.set(id, { customerId: this.#ownerOf(subscription), status, planKey, cancelAtPeriodEnd });
    }
    for (const purchase of purchases) {
      const { object, productKey, quantity, refunded, isPaid, hasFailed } = purchase;
      const paid = refunded === 0 ? "completed" : refunded < object.amount_total ? "partially_refunded" : "refunded";
      const status = isPaid ? paid : hasFailed ? "failed" : "pending";
      const customerId = this.#ownerOf(purchase);
      this.objects.set(object.id, { customerId, status, amountRefunded: refunded, productKey, quantity });
    }
    for (const { object, subscription } of invoices) {
      const customerId = subscription ? this.#ownerOf(subscription) : this.#ownerOfPayer(object.customer);
      this.objects.set(object.id, { customerId, status: object.status, attemptCount: object.attempt_count });
    }
    for (const { object, paidFor } of disputes) {
      this.objects.set(object.id, { customerId: this.objects.get(paidFor.id).customerId, status: object.status });
    }
    const guests = purchases.filter(({ object }) => !object.customer).map(({ object }) => object.id);
    this.customerIds = [...USERS, ...payers.map(({ id }) => id), ...guests];
  }

  #planOf({ object }: Subscription) {
    const { id } = object.items.data[0].price;
    return this.history.keyedPrices.has(id) ? STARTER : PLAN_OF_PRICE[id];
  }

  #ownerOf(owned: Subscription | Purchase): string {
    return named(owned) ?? (owned.object.customer ? this.#ownerOfPayer(owned.object.customer) : owned.object.id);
  }

  #ownerOfPayer(payerId: string): string {
    const { links, payers, subscriptions, purchases } = this.history;
    const [earliest] = [...subscriptions, ...purchases]
      .filter((owned) => owned.object.customer === payerId && named(owned))
      .sort((a, b) => a.object.created - b.object.created);
    const { metadata } = payers.find(({ id }) => id === payerId);
    return links.get(payerId) ?? metadata.customerId ?? (earliest ? named(earliest) : payerId);
  }

  #shareKept({ object, isPaid, refunded }: Purchase) {
    const isChargedBack = this.history.disputes.some((one) => one.paidFor === object && one.object.status !== "won");
    return isPaid && !isChargedBack ? 1 - refunded / object.amount_total : 0;
  }

  /** Before anything is spent. */
  accessOf(customerId: string) {
    const isTheirs = ({ object }) => this.objects.get(object.id).customerId === customerId;
    const granting = this.history.subscriptions.filter((one) => isTheirs(one) && GRANTING.includes(one.object.status));
    const paidPlans = granting.flatMap((subscription) => this.#planOf(subscription) ?? []);
    const plans = paidPlans.length ? paidPlans : [FREE];
    const extraSeats = granting.map(({ object }) => object.items.data[1]?.quantity ?? 0);
    const bought = (productKey: string, each: number) =>
      this.history.purchases
        .filter((purchase) => isTheirs(purchase) && purchase.productKey === productKey)
        .map((purchase) => Math.floor(each * purchase.quantity * this.#shareKept(purchase)));
    return {
      sso: plans.some(({ sso }) => sso),
      exports: total(bought("lifetime", 5)) > 0,
      seats: total([...plans.map(({ seats }) => seats), ...extraSeats, ...bought("lifetime", 5)]),
      calls: total([...plans.map(({ calls }) => calls), ...bought("credits-1000", 1000)]),
    };
  }

  /** For each Stripe object and kind of notice, the least and the most that may be sent. */
  notices(): [kind: string, stripeId: string, least: number, most: number][] {
    const isInArrears = (status: unknown) => status === "past_due" || status === "unpaid";
    const exactly = (isDue: boolean) => [Number(isDue), Number(isDue)];
    return [
      ...this.history.invoices.map(({ object }) => ["receipt", object.id, ...exactly(object.status === "paid")]),
      ...this.history.subscriptions.flatMap(({ object: { id, status }, statuses }) => [
        ["cancellation", id, ...exactly(status === "canceled" && statuses.some((one) => one !== "incomplete"))],
        ["dunning", id, Number(isInArrears(status)), statuses.filter(isInArrears).length],
      ]),
    ];
  }

  troubles() {
    const unmatched = this.history.subscriptions.filter(
      (one) => !this.#planOf(one) && one.object.status !== "canceled",
    );
    return [...this.history.troubles, ...unmatched.map(({ object }) => `unknown_price ${object.id}`)];
  }
}
