// What the generated histories buy.
import { config as base } from "../support/config.ts";

export const config = {
  ...base,
  // Histories begin a day before the run, so a grace period ends while it is under way.
  access: { graceDays: 1 },
  products: [
    // First in the catalogue, where it would become the plan if it were not an add-on.
    {
      key: "archive",
      addOn: true,
      pricing: { mode: "recurring", type: "flat", amount: 500, currency: "usd", frequency: "month" },
      stripe: { prices: ["price_archive"] },
      entitlements: { exports: true, seats: { included: 2 } },
    },
    ...base.products.map((product) =>
      product.key === "credits-1000" ? { ...product, stripe: { ...product.stripe, prices: ["price_pack"] } } : product,
    ),
  ],
};
