const monthly = (amount: number, type = "flat") => ({
  mode: "recurring",
  type,
  amount,
  currency: "usd",
  frequency: "month",
});
const once = (amount: number) => ({ mode: "one_time", type: "flat", amount, currency: "usd" });
const overage = { allowed: true, unit: 1000, amount: 100, currency: "usd" };

export const firstConfig = {
  entitlements: {
    sso: { type: "feature" },
    exports: { type: "feature" },
    "api-calls": { type: "meter", reset: "monthly" },
    storage: { type: "meter" },
    seats: { type: "limit" },
  },
  defaultProduct: "free",
  products: [
    { key: "free", entitlements: { "api-calls": { included: 100 }, storage: { included: 5 }, seats: { included: 1 } } },
    {
      key: "pro",
      pricing: monthly(2900),
      stripe: { prices: ["price_pro"], lookupKeys: ["pro"] },
      entitlements: {
        sso: true,
        "api-calls": { included: 10_000, overage },
        storage: { included: 50 },
        seats: { included: 10 },
      },
    },
    {
      key: "extra-seat",
      pricing: monthly(500, "per_seat"),
      stripe: { prices: ["price_seat"] },
      entitlements: { seats: { included: 1 } },
    },
    {
      key: "credits-1000",
      pricing: once(5000),
      stripe: { prices: ["price_credits"] },
      entitlements: { "api-calls": { included: 1000 } },
    },
    { key: "lifetime", pricing: once(5000), entitlements: { exports: true, seats: { included: 5 } } },
  ],
  delivery: { autoReplay: false },
  notices: { email: { from: "billing@example.com" } },
};

/** Deployed just before the store was recorded, so the tasks that apply it are under way. */
export const config = {
  ...firstConfig,
  products: [...firstConfig.products, { key: "unsold", pricing: once(100), entitlements: { exports: true } }],
};
