// What the benchmarks play. The standard workload is a subscription business, with ten events for each customer.
import { defineBilling } from "billhook";
import { type Random, StripeAccount, type StripeEvent, type StripeObject, seeded } from "billhook/testing";

const monthly = { mode: "recurring", type: "flat", currency: "usd", frequency: "month" } as const;

export const config = defineBilling({
  entitlements: {
    sso: { type: "feature" },
    "api-calls": { type: "meter", reset: "monthly" },
    seats: { type: "limit" },
  },
  defaultProduct: "free",
  webhooks: { devTunnel: true },
  products: [
    { key: "free", entitlements: { "api-calls": { included: 100 }, seats: { included: 1 } } },
    {
      key: "starter",
      pricing: { ...monthly, amount: 900 },
      stripe: { prices: ["price_starter"] },
      entitlements: { "api-calls": { included: 1000 }, seats: { included: 3 } },
    },
    {
      key: "pro",
      pricing: { ...monthly, amount: 2900 },
      stripe: { prices: ["price_pro"] },
      entitlements: { sso: true, "api-calls": { included: 10_000 }, seats: { included: 10 } },
    },
    {
      key: "seat",
      pricing: { ...monthly, type: "per_seat", amount: 500 },
      stripe: { prices: ["price_seat"] },
      entitlements: { seats: { included: 1 } },
    },
    {
      key: "credits",
      pricing: { mode: "one_time", type: "flat", amount: 5000, currency: "usd" },
      entitlements: { "api-calls": { included: 1000 } },
    },
  ],
});

export const EVENTS_PER_CUSTOMER = 10;
const ACTIVE_AT_ONCE = 50;

export function paidInvoice(stripe: StripeAccount, customer: StripeObject, subscription: StripeObject): void {
  const invoice = stripe.invoice(customer, subscription);
  stripe.finalize(invoice);
  stripe.pay(invoice);
}

/** Signs up, upgrades an hour later, then cancels or changes their card. */
function subscriber(random: Random, customerId: string): StripeEvent[] {
  const stripe = new StripeAccount({ random });
  const customer = stripe.customer();
  const subscription = stripe.subscribe(customer, "price_starter", { status: "incomplete", metadata: { customerId } });
  paidInvoice(stripe, customer, subscription);
  stripe.update(subscription, { status: "active" });
  stripe.wait(3600);
  stripe.switchPlan(subscription, "price_pro", stripe.now);
  const second = stripe.invoice(customer, subscription);
  stripe.wait();
  stripe.finalize(second);
  stripe.pay(second);
  stripe.wait();
  if (random() < 0.2) stripe.cancel(subscription);
  else stripe.update(subscription, { default_payment_method: stripe.id("pm") });
  return stripe.events;
}

/** The app's id for the workload's nth customer. */
export const customerIdOf = (n: number): string => new StripeAccount({ random: seeded(-1 - n) }).id("org");

/** Each customer's events keep their true order, and any `activeAtOnce` events in a row are of different customers. */
export function* standardWorkload(customers: number, activeAtOnce: number = ACTIVE_AT_ONCE): Generator<StripeEvent> {
  const random = seeded(1);
  for (let first = 0; first < customers; first += activeAtOnce) {
    const length = Math.min(activeAtOnce, customers - first);
    const histories = Array.from({ length }, (_, n) => subscriber(random, customerIdOf(first + n)));
    for (let step = 0; step < EVENTS_PER_CUSTOMER; step++)
      for (const events of histories) yield events[step] as StripeEvent;
  }
}

export const LARGE_CUSTOMER = "org_large";

/** One subscriber with a purchase after every tenth invoice. */
export function* largeCustomer(invoices: number): Generator<StripeEvent> {
  const stripe = new StripeAccount({ random: seeded(2) });
  const customer = stripe.customer();
  const metadata = { customerId: LARGE_CUSTOMER };
  const subscription = stripe.subscribe(customer, "price_pro", { metadata });
  for (let n = 1; n <= invoices; n++) {
    stripe.wait(1);
    paidInvoice(stripe, customer, subscription);
    if (n % 10 === 0) stripe.checkout(customer, { metadata: { ...metadata, productKey: "credits" } });
    yield* stripe.take();
  }
}
