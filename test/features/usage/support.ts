import { defineBilling } from "billhook";
import { setUpApi } from "../../api/support.ts";
import { MINUTE, owned } from "../../support/billhook.ts";

const monthly = { mode: "recurring", amount: 2900, currency: "usd", frequency: "month" } as const;
const once = { mode: "one_time", amount: 5000, currency: "usd" } as const;
const plan = <const Key extends string, const Entitlements>(key: Key, entitlements: Entitlements) =>
  ({ key, pricing: monthly, stripe: { prices: [`price_${key}`, `price_${key}_year`] }, entitlements }) as const;

export const PRICE = { unit: 100, amount: 50, currency: "usd" };

export const config = defineBilling({
  entitlements: {
    sso: { type: "feature" },
    seats: { type: "limit" },
    "api-calls": { type: "meter", reset: "monthly", alerts: [50, 100] },
    storage: { type: "meter", alerts: [50] },
  },
  defaultProduct: "free",
  products: [
    {
      key: "free",
      entitlements: { "api-calls": { included: 100 }, seats: { included: 1 }, storage: { included: 10 } },
    },
    plan("endless", { "api-calls": { included: "unlimited" } }),
    plan("pro", {
      sso: true,
      storage: { included: 100 },
      "api-calls": { included: 1000, trial: { included: 200 }, overage: { allowed: true, ...PRICE, max: 500 } },
    }),
    plan("saver", { "api-calls": { included: 400, rollover: { max: 600 } } }),
    { ...plan("booster", { "api-calls": { included: 50 } }), addOn: true },
    { key: "pack", pricing: once, entitlements: { "api-calls": { included: 300 } } },
    { key: "short-pack", pricing: once, expiresAfterDays: 20, entitlements: { "api-calls": { included: 250 } } },
  ],
});

export const yearly = (key: string) => ({
  id: `price_${key}_year`,
  recurring: { interval: "year", interval_count: 1 },
});

export const until = (day: string) => ({ expiresAt: `2030-${day}T00:00:00Z` });

export const withCalls = (key: string, calls: object) => ({
  ...config,
  products: config.products.map((plan) =>
    plan.key === key ? { ...plan, entitlements: { "api-calls": calls } } : plan,
  ),
});

/** It starts on 10 January 2030, and `on("02-10")` goes to that day of the year. */
export async function setUpCredits(options = {}) {
  const system = await setUpApi({ config, now: Date.parse("2030-01-10"), ...options });
  const { billhook, app, s, cus, post, meter } = system;
  let keys = 0;
  const sent = async <Made>(made: Made) => {
    await billhook.send();
    return made;
  };
  const subscribe = (key: string, fields = {}) =>
    sent(s.subscribe(cus, `price_${key}`, { ...owned("acme"), ...fields }));
  const grant = async (fields: object) =>
    (await post("grants", { customerId: "acme", idempotencyKey: `grant ${keys++}`, ...fields })).body.grant;
  async function told(type: string) {
    await billhook.settle();
    return app.events().flatMap((event) => (event.type === type ? [event.data] : []));
  }
  return {
    ...system,
    sent,
    subscribe,
    grant,
    told,
    on: (day: string) => system.travelTo(`2030-${day}`),
    buy: (productKey: string) => sent(s.checkout(cus, owned("acme", { productKey }))),
    credit: (amount: number, fields = {}) => grant({ key: "api-calls", amount, ...fields }),
    revoke: ({ id }: { id: string }) => billhook.api("DELETE", `/v1/grants/${id}`),
    hold: async (amount: number, fields = {}) =>
      (await meter("holds", { amount, idempotencyKey: `hold ${keys++}`, ...fields })).body,
    settle: ({ holdId }: { holdId: string }, amount: number) => meter(`holds/${holdId}/settle`, { amount }),
    refund: async (amount: number) => (await meter("refund", { amount })).body,
    left: async () => (await system.balance()).balance,
    leftOfOther: async () => (await billhook.api("GET", "/v1/usage/api-calls/balance?customerId=other")).body.balance,
    closed: async () => (await told("usage.period_closed")).map(({ period }) => period),
    contract: (startsAt: string) =>
      billhook.api("PUT", "/v1/contracts/acme", { startsAt, entitlements: { "api-calls": { included: 5000 } } }),
    async move({ id }: { id: string }) {
      await post("ownership", { stripeId: id, customerId: "other" });
      await billhook.settle();
    },
    async deploy(next: object) {
      await billhook.restart({ config: next });
      await billhook.advance(10 * MINUTE);
    },
    async proWithOverage() {
      const subscription = await subscribe("pro");
      await meter("settings", { overageEnabled: true });
      return subscription;
    },
  };
}
