import { defineBilling } from "billhook/sdk";

export default defineBilling({
  entitlements: {
    reports: { type: "feature" },
    renders: { type: "meter" },
  },
  products: [
    {
      key: "team",
      pricing: { mode: "recurring", type: "flat", amount: 2900, currency: "usd", frequency: "month" },
      stripe: { prices: ["price_team"] },
      entitlements: { reports: true },
    },
    {
      key: "render-pack",
      pricing: { mode: "one_time", type: "flat", amount: 5000, currency: "usd" },
      entitlements: { renders: { included: 2 } },
    },
  ],
});
