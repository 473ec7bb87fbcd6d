import type { Route } from "../route.ts";
import { accessRoutes } from "./access.ts";
import { customerRoutes } from "./customers.ts";
import { listRoutes } from "./lists.ts";
import { operatorRoutes } from "./operator/index.ts";
import { registerRoute } from "./register.ts";
import { stripeRoutes } from "./stripe.ts";
import { usageRoutes } from "./usage.ts";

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
