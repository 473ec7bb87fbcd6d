import type { Route } from "./http/route.ts";
import { accessRoutes } from "./routes/access.ts";
import { customerRoutes } from "./routes/customers.ts";
import { listRoutes } from "./routes/lists.ts";
import { operatorRoutes } from "./routes/operator/operator.ts";
import { registerRoute } from "./routes/register.ts";
import { stripeRoutes } from "./routes/stripe.ts";
import { usageRoutes } from "./routes/usage.ts";

export const routes: Route[] = [
  ...accessRoutes,
  ...usageRoutes,
  ...customerRoutes,
  ...listRoutes,
  registerRoute,
  ...operatorRoutes,
  ...stripeRoutes,
];

/** Routes of Guapocado's SDK that billhook does not have, and what to do instead. */
export const UNSUPPORTED: Readonly<Record<string, string>> = {
  "/v1/subscriptions/change":
    "billhook does not change subscriptions. Use Stripe's customer portal or API; the change then arrives by itself",
  "/v1/contracts": "billhook has no per-customer contracts. Give the deal a product and a Stripe price of its own",
  "/v1/audit": "billhook has no audit log. GET /v1/events lists what Stripe sent",
};
