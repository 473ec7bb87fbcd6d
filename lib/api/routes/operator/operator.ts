import type { Route } from "../../http/route.ts";
import { customerReportRoutes } from "./customers.ts";
import { deliveryRoutes } from "./deliveries.ts";
import { eventRoutes } from "./events.ts";
import { keyRoutes } from "./keys.ts";
import { overviewRoutes } from "./overview.ts";
import { receiverRoutes } from "./receivers.ts";

export const operatorRoutes: Route[] = [
  ...overviewRoutes,
  ...eventRoutes,
  ...deliveryRoutes,
  ...receiverRoutes,
  ...keyRoutes,
  ...customerReportRoutes,
];
