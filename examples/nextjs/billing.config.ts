import { defineBilling } from "billhook";

export default defineBilling({
  entitlements: {
    export: { type: "feature" },
    words: { type: "meter", reset: "monthly" },
  },
  defaultProduct: "free",
  products: [
    { key: "free", name: "Free", description: "50 words a month", entitlements: { words: { included: 50 } } },
    {
      key: "pro",
      name: "Pro",
      description: "10,000 words a month, and export",
      pricing: { mode: "recurring", type: "flat", amount: 1900, currency: "usd", frequency: "month" },
      trialDays: 14,
      entitlements: { export: true, words: { included: 10_000 } },
    },
    {
      key: "words-1000",
      name: "Word pack",
      description: "1,000 words that never expire",
      pricing: { mode: "one_time", type: "flat", amount: 500, currency: "usd" },
      entitlements: { words: { included: 1000 } },
    },
  ],
});
