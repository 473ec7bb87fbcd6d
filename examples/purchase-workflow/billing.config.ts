import { defineBilling } from "billhook";

export default defineBilling({
  entitlements: { workspace: { type: "feature" } },
  products: [
    {
      key: "workspace",
      name: "Workspace",
      pricing: { mode: "one_time", type: "flat", amount: 5000, currency: "usd" },
      entitlements: { workspace: true },
    },
  ],
  destinations: { purchases: { kind: "bus", events: ["purchase.completed"] } },
});
