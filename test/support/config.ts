import { defineBilling } from "billhook";

const monthly = (amount: number, type: "flat" | "per_seat" = "flat") =>
  ({ mode: "recurring", type, amount, currency: "usd", frequency: "month" }) as const;
const once = (amount: number) => ({ mode: "one_time", type: "flat", amount, currency: "usd" }) as const;

export const config = defineBilling({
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
      pricing: monthly(900),
      stripe: { prices: ["price_starter"] },
      entitlements: { "api-calls": { included: 1000 }, seats: { included: 3 } },
    },
    {
      key: "pro",
      pricing: monthly(2900),
      stripe: { prices: ["price_pro", "price_pro_yearly"] },
      entitlements: {
        sso: true,
        "api-calls": { included: 10_000, overage: { allowed: true, unit: 1000, amount: 100, currency: "usd" } },
        seats: { included: 10 },
      },
    },
    {
      key: "extra-seat",
      pricing: monthly(500, "per_seat"),
      stripe: { products: ["prod_seat"] },
      entitlements: { seats: { included: 1 } },
    },
    {
      key: "credits-1000",
      pricing: once(5000),
      stripe: { paymentLinks: ["plink_credits"] },
      entitlements: { "api-calls": { included: 1000 } },
    },
    { key: "lifetime", pricing: once(19_900), entitlements: { exports: true, seats: { included: 5 } } },
  ],
});
