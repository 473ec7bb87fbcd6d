import { connectionRoutes } from "./connection.ts";
import { doctorRoutes } from "./doctor.ts";
import { jobRoutes } from "./jobs.ts";

export const syncRoutes = [...connectionRoutes, ...jobRoutes, ...doctorRoutes];
