import { customerReportRoutes } from "./customers.ts";
import { eventRoutes } from "./events.ts";
import { overviewRoutes } from "./overview.ts";

export const operationsRoutes = [...overviewRoutes, ...eventRoutes, ...customerReportRoutes];
