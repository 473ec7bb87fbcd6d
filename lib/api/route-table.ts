import type { Route } from "./http/route.ts";
import { accessRoutes } from "./routes/access/index.ts";
import { auditRoutes } from "./routes/audit/index.ts";
import { customersRoutes } from "./routes/customers/index.ts";
import { grantRoutes } from "./routes/grants/index.ts";
import { keysRoutes } from "./routes/keys/index.ts";
import { operationsRoutes } from "./routes/operations/index.ts";
import { receiversRoutes } from "./routes/receivers/index.ts";
import { sellingRoutes } from "./routes/selling/index.ts";
import { syncRoutes } from "./routes/sync/index.ts";
import { usageRoutes } from "./routes/usage/index.ts";

/** By their headings in the manual. Of two routes that match a request, the earlier wins. */
export const ROUTE_GROUPS = {
  "Features and limits": accessRoutes,
  Meters: usageRoutes,
  Grants: grantRoutes,
  Customers: customersRoutes,
  Selling: sellingRoutes,
  "Receivers and deliveries": receiversRoutes,
  "Support and operations": operationsRoutes,
  "Keys and the audit log": [...keysRoutes, ...auditRoutes],
  "Stripe and upgrades": syncRoutes,
};

export type TableRoute = (typeof ROUTE_GROUPS)[keyof typeof ROUTE_GROUPS][number];

export const routes: readonly Route[] = Object.values<readonly Route[]>(ROUTE_GROUPS).flat();
