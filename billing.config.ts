import { defineBilling } from "billhook";

export default defineBilling({
  entitlements: {
    sso: { type: "feature" },
    "api-calls": { type: "meter", reset: "monthly" },
    seats: { type: "limit" },
  },
  defaultProduct: "free",
  products: [
    { key: "free", entitlements: { "api-calls": { included: 100 }, seats: { included: 1 } } },
    {
      key: "pro",
      pricing: { mode: "recurring", type: "flat", amount: 2900, currency: "usd", frequency: "month" },
      // A price whose lookup key is "pro" matches without being listed.
      stripe: { prices: ["price_pro"] },
      entitlements: { sso: true, "api-calls": { included: 10_000 }, seats: { included: 10 } },
    },
    {
      key: "credits-1000",
      pricing: { mode: "one_time", type: "flat", amount: 5000, currency: "usd" },
      entitlements: { "api-calls": { included: 1000 } },
    },
  ],
});
