// What a history must end in, worked out from the rules alone. It shares no code with the billing core.
import { type History, type Invoice, type Purchase, type Subscription, USERS } from "../history.ts";

const FREE = { sso: false, seats: 1, calls: 100 };
const STARTER = { planKey: "starter", sso: false, seats: 3, calls: 1000 };
const PRO = { planKey: "pro", sso: true, seats: 10, calls: 10_000 };
const PLAN_OF_PRICE = { price_starter: STARTER, price_pro: PRO, price_pro_yearly: PRO };
const GRANTING = ["active", "trialing", "past_due"];
const DAY = 86_400;

const total = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

type Owned = Subscription | Purchase | Invoice;

const namedByMetadata = ({ object, checkout }: Owned) => object.metadata.customerId ?? checkout?.metadata.customerId;
const referenceOf = ({ object, checkout = object }: Owned) => checkout.client_reference_id ?? undefined;
const hasPrice = ({ object }: Subscription, id: string) => object.items.data.some(({ price }) => price.id === id);

export const purchaseName = ({ object }: Purchase) => `purchase ${object.id}`;

export class Truth {
  readonly history: History;
  /** By Stripe's id, with "purchase " before that of a purchase: what each object's snapshot must hold. */
  readonly objects = new Map<string, { customerId: string }>();
  /** Everyone who owns something, or may have for a while. */
  readonly customerIds: string[];
  readonly #now: number;

  /** `now` is in seconds. The default is two days after the history. */
  constructor(history: History, now = history.stripe.now + 2 * DAY) {
    this.history = history;
    this.#now = now;
    const { subscriptions, purchases, invoices, disputes, payers } = history;
    for (const subscription of subscriptions) {
      const { id, status, pause_collection } = subscription.object;
      this.objects.set(id, {
        customerId: this.#ownerOf(subscription),
        status,
        planKey:
          this.#planOf(subscription)?.planKey ?? (hasPrice(subscription, "price_archive") ? "archive" : "unknown"),
        suspended: this.#suspensionOf(subscription),
        collectionPaused: Boolean(pause_collection),
      });
    }
    for (const purchase of purchases) {
      const { productKey, quantity, amount, isPaid, hasFailed } = purchase;
      const amountRefunded = this.#refundedOf(purchase);
      const paid = amountRefunded === 0 ? "completed" : amountRefunded < amount ? "partially_refunded" : "refunded";
      const status = isPaid ? paid : hasFailed ? "failed" : "pending";
      const amountDisputed = this.#isChargedBack(purchase.object) ? amount : 0;
      const customerId = this.#ownerOf(purchase);
      this.objects.set(purchaseName(purchase), {
        customerId,
        status,
        amount,
        amountRefunded,
        amountDisputed,
        productKey,
        quantity,
      });
    }
    for (const invoice of invoices) {
      const { id, status, attempt_count: attemptCount } = invoice.object;
      const owned = invoice.subscription ?? this.#purchaseOf(invoice) ?? invoice;
      this.objects.set(id, {
        customerId: this.#ownerOf(owned),
        status,
        attemptCount,
        amountRefunded: invoice.refunded,
      });
    }
    for (const { object, paidFor } of disputes) {
      const { customerId } = this.objects.get(`purchase ${paidFor.id}`) ?? this.objects.get(paidFor.id);
      this.objects.set(object.id, { customerId, status: object.status });
    }
    const guests = purchases.filter(({ object }) => !object.customer);
    this.customerIds = [...USERS, ...payers.map(({ id }) => id), ...guests.map(({ object }) => object.id)];
  }

  #purchaseOf = (invoice: Invoice) => this.history.purchases.find((purchase) => purchase.invoice === invoice);

  #planOf({ object }: Subscription) {
    const { id } = object.items.data[0].price;
    return this.history.keyedPrices.has(id) ? STARTER : PLAN_OF_PRICE[id];
  }

  #assignedTo({ object, checkout, invoice, intent }: Owned) {
    return [object, checkout, invoice?.object, intent]
      .map((one) => this.history.assignments.get(one?.id))
      .find(Boolean);
  }

  #namedOnPayer(payerId: string | null) {
    return this.history.links.get(payerId) ?? this.history.payers.find(({ id }) => id === payerId)?.metadata.customerId;
  }

  #ownerOf(owned: Owned): string {
    if (owned.invoice?.subscription) return this.#ownerOf(owned.invoice.subscription);
    const { id, customer } = owned.object;
    return (
      this.#assignedTo(owned) ??
      namedByMetadata(owned) ??
      this.#namedOnPayer(customer) ??
      referenceOf(owned) ??
      (customer ? (this.#namedByEarliest(customer) ?? customer) : id)
    );
  }

  #namedByEarliest(payerId: string) {
    const { subscriptions, purchases, invoices } = this.history;
    const stands = (owned: Owned) =>
      !owned.hasFailed && [undefined, referenceOf(owned)].includes(this.#assignedTo(owned));
    const oneOffs = invoices.filter((invoice) => !invoice.subscription && !this.#purchaseOf(invoice));
    return [...subscriptions, ...purchases, ...oneOffs]
      .filter((owned) => owned.object.customer === payerId)
      .sort((a, b) => a.object.created - b.object.created)
      .map((owned) => namedByMetadata(owned) ?? (stands(owned) ? referenceOf(owned) : undefined))
      .find(Boolean);
  }

  /** Those who must not have this Stripe customer, since the app has said that it is another's. */
  strangersTo(payerId: string) {
    const owner = this.#namedOnPayer(payerId);
    return owner ? USERS.filter((user) => user !== owner) : [];
  }

  #isChargedBack = (paidFor: object) =>
    this.history.disputes.some((one) => one.paidFor === paidFor && one.object.status !== "won");

  #invoicesOf = (subscription: Subscription) =>
    this.history.invoices.filter((invoice) => invoice.subscription === subscription);

  #latestPaid = (subscription: Subscription) =>
    this.#invoicesOf(subscription).findLast(({ object }) => object.status === "paid" && object.amount_due > 0);

  #suspensionOf(subscription: Subscription) {
    const { status, cancel_at, cancel_at_period_end, items, current_period_end } = subscription.object;
    if (!GRANTING.includes(status)) return null;
    // From the customer's balance too.
    const paid = this.#invoicesOf(subscription).findLast(({ object }) => object.status === "paid");
    if (paid && this.#isChargedBack(paid.object)) return "chargeback";
    if (!paid && this.#invoicesOf(subscription)[0]?.object.status === "void") return "payment_failed";
    if (status === "past_due" && this.#now > subscription.pastDueAt + DAY) return "overdue";
    const cancelsAt =
      cancel_at ?? (cancel_at_period_end ? (current_period_end ?? items.data[0].current_period_end) : null);
    return cancelsAt !== null && this.#now > cancelsAt + 3 * DAY ? "ended" : null;
  }

  /** Beside a subscription's own line, a pack bears its share. */
  #refundedOf({ object, amount, refunded }: Purchase) {
    return Math.round((refunded * amount) / (object.amount_total ?? object.total));
  }

  #shareKept(purchase: Purchase) {
    if (purchase.taxRefunded) return 1;
    return purchase.isPaid && !this.#isChargedBack(purchase.object)
      ? 1 - this.#refundedOf(purchase) / purchase.amount
      : 0;
  }

  /** Before anything is spent. */
  accessOf(customerId: string) {
    const granting = this.history.subscriptions.filter(({ object }) => {
      const { customerId: owner, suspended } = this.objects.get(object.id);
      return owner === customerId && GRANTING.includes(object.status) && !suspended;
    });
    const paidPlans = granting.flatMap((subscription) => this.#planOf(subscription) ?? []);
    const plans = paidPlans.length ? paidPlans : [FREE];
    const extraSeats = granting.filter((one) => hasPrice(one, "price_seat")).map(() => 4);
    const archives = granting.filter((one) => hasPrice(one, "price_archive"));
    const bought = (productKey: string, each: number) =>
      this.history.purchases
        .filter((purchase) => purchase.productKey === productKey && this.#ownerOf(purchase) === customerId)
        .map((purchase) => each * purchase.quantity * this.#shareKept(purchase));
    const lifetimeSeats = bought("lifetime", 5).map(Math.ceil);
    return {
      sso: plans.some(({ sso }) => sso),
      exports: total(lifetimeSeats) + archives.length > 0,
      seats: total([...plans.map(({ seats }) => seats), ...extraSeats, ...lifetimeSeats, 2 * archives.length]),
      calls: total([...plans.map(({ calls }) => calls), ...bought("credits-1000", 1000).map(Math.floor)]),
    };
  }

  /** The least and the most farewells. A trial that never paid may have seemed to, until its arrears were known. */
  #farewells(subscription: Subscription) {
    const { object, statuses } = subscription;
    if (object.status !== "canceled") return [0, 0];
    if (statuses[0] !== "trialing") return Array(2).fill(Number(statuses.some((one) => one !== "incomplete")));
    const isPaidUp = this.#latestPaid(subscription) || statuses.join() === "trialing,active";
    // Until an event shows the trial, it looks like any subscription that ran.
    return isPaidUp ? [1, 1] : [0, Number(statuses.length > 1)];
  }

  /** For each Stripe object and kind of notice, the least and the most that may be sent. */
  notices(): [kind: string, stripeId: string, least: number, most: number][] {
    const isInArrears = (status: unknown) => status === "past_due" || status === "unpaid";
    const exactly = (isDue: boolean) => [Number(isDue), Number(isDue)];
    return [
      ...this.history.invoices.map(({ object }) => [
        "receipt",
        object.id,
        ...exactly(object.status === "paid" && object.amount_due > 0),
      ]),
      ...this.history.subscriptions.flatMap((subscription) => {
        const { object, statuses } = subscription;
        return [
          ["cancellation", object.id, ...this.#farewells(subscription)],
          ["dunning", object.id, Number(isInArrears(object.status)), statuses.filter(isInArrears).length],
        ];
      }),
    ];
  }

  /** What attention must list, as "kind subject". */
  troubles() {
    const found = this.history.subscriptions.flatMap((subscription) => {
      const { id, status, pause_collection } = subscription.object;
      const { planKey, suspended } = this.objects.get(id);
      const grants = GRANTING.includes(status) && !suspended;
      const paid = this.#latestPaid(subscription);
      const kinds = {
        unknown_price: planKey === "unknown" && status !== "canceled",
        subscription_suspended: suspended,
        collection_paused: grants && pause_collection,
        invoice_refunded: grants && paid && paid.refunded === paid.object.total,
      };
      return Object.keys(kinds).flatMap((kind) => (kinds[kind] ? `${kind} ${id}` : []));
    });
    return [...this.history.troubles, ...found];
  }
}
