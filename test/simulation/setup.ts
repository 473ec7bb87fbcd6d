// How a run's deployment is configured.
import Stripe from "stripe";
import { MINUTE_MS } from "../../lib/billing/common/time.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import type { Settings } from "../../lib/engine/ports.ts";
import { config } from "./catalogue.ts";
import type { History } from "./history.ts";
import type { Endpoint } from "./receivers.ts";
import type { Dice } from "./world/dice.ts";
import { START } from "./world/scenario.ts";
import type { Worker } from "./world/worker.ts";

export { START };

export const CATALOGUE = parseConfig({ ...config, notices: {} });

/** It lacks a price and a product, and another product gives less. */
export const EARLIER_CATALOGUE = parseConfig({
  ...config,
  notices: {},
  products: config.products.flatMap((product) => {
    if (product.key === "pro") return { ...product, stripe: { prices: ["price_pro"] } };
    if (product.key === "starter")
      return { ...product, entitlements: { ...product.entitlements, seats: { included: 2 } } };
    return product.key === "lifetime" ? [] : product;
  }),
});

const FILTERS = [
  ["purchase.completed", "entitlements.updated"],
  ["subscription.updated", "notice.created"],
  ["invoice.updated", "dispute.updated", "customer.updated"],
];

export function chooseEndpoints(dice: Dice): Endpoint[] {
  const endpoint = (kind, address, events, isDeclared = true): Endpoint => ({
    kind,
    address,
    events,
    isDeclared,
    owedFrom: 0,
    owedSince: 0,
    downUntil: START + dice.pick([0, 0, 0, 0, 2, 17, Number.POSITIVE_INFINITY]) * MINUTE_MS,
    hangs: dice.chance(0.2),
  });
  const others = [
    endpoint("http", "https://late.example.com/hook", dice.pick(FILTERS), false),
    endpoint("function", "arn:aws:lambda:us-east-1:111111111111:function:handler", dice.pick(FILTERS)),
    endpoint("bus", "arn:aws:events:us-east-1:111111111111:event-bus/billing", dice.pick(FILTERS)),
    endpoint("mail", "billing@example.com", ["notice.created"]),
  ];
  return [endpoint("http", "https://app.example.com/hook", "*"), ...others.filter(() => dice.chance(0.4))];
}

export function settingsFor(catalogue, endpoints: Endpoint[], autoReplay = false): Settings {
  const declared = (...kinds: string[]) =>
    endpoints
      .filter(({ kind, isDeclared }) => isDeclared && kinds.includes(kind))
      .map(({ kind, address, events }) => ({ key: kind, kind, address, events }));
  const receivers = declared("http").map(({ key, address: url, events }) => ({ key, url, events }));
  const [mail] = declared("mail");
  return {
    mode: "test",
    catalogue: { ...catalogue, receivers, autoReplay, notices: mail ? { email: { from: mail.address } } : {} },
    destinations: declared("function", "bus"),
    allowLoopback: false,
    timeScale: 1,
  };
}

/** Stripe's API. It fails too seldom for a session to go without its line items, which would change the truth. */
export function stripeApi(history: History) {
  const failures = new Map<string, number>();
  const list = (worker: Worker, id: string) =>
    worker
      .call(`line items ${id}`, () => history.lineItems.get(id))
      .catch((error) => {
        failures.set(id, (failures.get(id) ?? 0) + 1);
        if (failures.get(id) > 3) return history.lineItems.get(id);
        throw new Stripe.errors.StripeRateLimitError({ message: error.message, statusCode: 429 });
      });
  return (worker: Worker) => ({
    checkout: { sessions: { listLineItems: (id: string) => ({ autoPagingToArray: () => list(worker, id) }) } },
  });
}
