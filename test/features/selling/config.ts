import type { BillingConfig } from "../../../lib/billing/catalogue/config.ts";

const monthly = (amount: number, more = {}) =>
  ({ mode: "recurring", amount, currency: "usd", frequency: "month", ...more }) as const;
const overage = { allowed: true, unit: 1000, amount: 150, currency: "usd" };

export const shopConfig: BillingConfig = {
  entitlements: {
    sso: { type: "feature" },
    exports: { type: "feature" },
    "api-calls": { type: "meter", reset: "monthly" },
    seats: { type: "limit" },
  },
  defaultProduct: "free",
  products: [
    { key: "free", entitlements: { "api-calls": { included: 100 }, seats: { included: 1 } } },
    {
      key: "starter",
      pricing: monthly(900, { yearlyAmount: 9000 }),
      entitlements: { "api-calls": { included: 1000, overage }, seats: { included: 3 } },
    },
    {
      key: "pro",
      name: "Pro",
      description: "For growing teams",
      trialDays: 14,
      pricing: monthly(3000, { yearlyAmount: 30_000 }),
      entitlements: { sso: true, "api-calls": { included: 10_000, overage }, seats: { included: 10 } },
    },
    {
      key: "team",
      pricing: monthly(2000, { type: "per_seat" }),
      entitlements: {
        sso: true,
        exports: true,
        "api-calls": { included: 50_000, perSeat: false },
        seats: { included: 1 },
      },
    },
    { key: "enterprise", hidden: true, pricing: { mode: "custom" }, entitlements: { sso: true, exports: true } },
    {
      key: "extra-seat",
      addOn: true,
      pricing: monthly(500, { type: "per_seat" }),
      entitlements: { seats: { included: 1 } },
    },
    {
      key: "pack",
      pricing: { mode: "one_time", amount: 5000, currency: "usd" },
      entitlements: { "api-calls": { included: 1000 } },
    },
  ],
  billing: { overage: true },
};

export const withProduct = (key: string, fields: object, config = shopConfig): BillingConfig => ({
  ...config,
  products: config.products.map((product) => (product.key === key ? { ...product, ...fields } : product)),
});
