import { customerReportRoutes } from "./customers.ts";
import { eventRoutes } from "./events.ts";
import { exportRoute } from "./export.ts";
import { overviewRoutes } from "./overview.ts";
import { searchRoutes } from "./search.ts";

export const operationsRoutes = [
  ...overviewRoutes,
  ...eventRoutes,
  ...searchRoutes,
  ...customerReportRoutes,
  exportRoute,
];
