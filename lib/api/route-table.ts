import type { Route } from "./http/route.ts";
import { accessRoutes } from "./routes/access/index.ts";
import { customersRoutes } from "./routes/customers/index.ts";
import { keysRoutes } from "./routes/keys/index.ts";
import { operationsRoutes } from "./routes/operations/index.ts";
import { receiversRoutes } from "./routes/receivers/index.ts";
import { sellingRoutes } from "./routes/selling/index.ts";
import { syncRoutes } from "./routes/sync/index.ts";
import { usageRoutes } from "./routes/usage/index.ts";

const table = [
  ...accessRoutes,
  ...usageRoutes,
  ...customersRoutes,
  ...sellingRoutes,
  ...receiversRoutes,
  ...operationsRoutes,
  ...keysRoutes,
  ...syncRoutes,
];

export type TableRoute = (typeof table)[number];

export const routes: readonly Route[] = table;

/** Routes of Guapocado's SDK that billhook does not have, and what to do instead. */
export const UNSUPPORTED: Readonly<Record<string, string>> = {
  "/v1/subscriptions/change":
    "billhook does not change subscriptions. Use Stripe's customer portal or API; the change then arrives by itself",
  "/v1/contracts": "billhook has no per-customer contracts. Give the deal a product and a Stripe price of its own",
  "/v1/audit": "billhook has no audit log. GET /v1/events lists what Stripe sent",
};
