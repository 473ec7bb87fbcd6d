// A running `billhook dev` with a history, and things in it for an operator to look at.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { StripeAccount, type StripeEvent, StripeStandIn, seeded } from "billhook/testing";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { addCataloguePrices } from "../../lib/testing/catalogue-prices.ts";
import { type Defer, temporaryFolder } from "../cleanup.ts";
import { addReceiver, bodiesOf, callApi, inChunks, signed } from "../client.ts";
import { Dev } from "../local/dev.ts";
import { config, LARGE_CUSTOMER, largeCustomer } from "../workload.ts";

export interface Subjects {
  dev: Dev;
  /** It has the catalogue's prices, and knows none of the history's customers. */
  stripe: StripeStandIn;
  /** Has a hundredth as many invoices as there are customers. */
  customerId: string;
  receiverId: string;
  eventId: string;
  subscriptionId: string;
  purchaseId: string;
  /** Each is handed out once. */
  failedDeliveryId(): string;
}

const EVENTS_AT_ONCE = 5000;
const CUSTOMERS_IN_OUTAGE = 40;

export const idOf = (n: number): string => `org_${n}`;
export const emailOf = (n: number): string => `billing${n}@example.com`;

/** Each subscribes. One in 10 buys a pack, one in 100 disputes it, and one in 500 is past due on another plan. */
function* signUps(from: number, to: number): Generator<StripeEvent> {
  for (let n = from; n < to; n++) {
    const stripe = new StripeAccount({ random: seeded(1000 + n) });
    const metadata = { customerId: idOf(n) };
    const customer = stripe.customer({ name: `Customer ${n}`, email: emailOf(n), metadata }, "customer.created");
    if (n % 500) stripe.subscribe(customer, "price_pro");
    else stripe.subscribe(customer, "price_starter", { status: "past_due" });
    const pack = n % 10 === 0 && stripe.checkout(customer, { metadata: { productKey: "credits" } });
    if (pack && n % 100 === 0) stripe.dispute(pack);
    yield* stripe.events;
  }
}

/** Failures must stay, to be looked at, so nothing heals them. */
function startDev(defer: Defer, stripe: StripeStandIn): Promise<Dev> {
  const file = join(temporaryFolder(defer), "billing.config.json");
  writeFileSync(file, JSON.stringify({ ...config, delivery: { autoReplay: false } }));
  return Dev.start(defer, ["--config", file, "--time-scale", "300"], { BILLHOOK_STRIPE_API_URL: stripe.url });
}

/** The receiver comes with the last customers, whose deliveries fail for good, and then works. */
export async function withHistory(defer: Defer, customers: number): Promise<Subjects> {
  const stripe = await new StripeStandIn(new StripeAccount(), Date.now).start();
  defer(() => stripe.close());
  addCataloguePrices(stripe, parseConfig(config));
  const dev = await startDev(defer, stripe);
  const early = customers - CUSTOMERS_IN_OUTAGE;
  for (const events of [largeCustomer(customers / 100), signUps(0, early)]) {
    for (const webhooks of inChunks(events, EVENTS_AT_ONCE)) await dev.play(webhooks);
  }
  const receiver = Object.assign(await addReceiver(defer, dev.url), { status: 503 });
  dev.counts.ended = dev.counts.emitted;
  dev.hasReceiver = true;
  await dev.play(signed(bodiesOf(signUps(early, customers))));
  receiver.status = 200;
  // From here on the counts no longer match, as receivers come and go.
  dev.hasReceiver = false;

  async function idsOf(list: string, query: string): Promise<string[]> {
    const page = await callApi<Record<string, { id: string }[]>>(dev.url, "GET", `/v1/${list}?${query}`);
    return page[list]?.map(({ id }) => id) ?? [];
  }
  const firstOf = async (list: string, query: string): Promise<string> => (await idsOf(list, query))[0] as string;
  const failed = await idsOf("deliveries", "status=failed&limit=100");
  return {
    dev,
    stripe,
    customerId: LARGE_CUSTOMER,
    receiverId: receiver.id,
    eventId: await firstOf("events", "limit=1"),
    subscriptionId: await firstOf("subscriptions", `customerId=${LARGE_CUSTOMER}`),
    purchaseId: await firstOf("purchases", `customerId=${LARGE_CUSTOMER}`),
    failedDeliveryId: () => failed.pop() as string,
  };
}
