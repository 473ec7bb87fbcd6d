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

const table = [
  ...accessRoutes,
  ...usageRoutes,
  ...grantRoutes,
  ...customersRoutes,
  ...sellingRoutes,
  ...receiversRoutes,
  ...operationsRoutes,
  ...keysRoutes,
  ...auditRoutes,
  ...syncRoutes,
];

export type TableRoute = (typeof table)[number];

export const routes: readonly Route[] = table;
