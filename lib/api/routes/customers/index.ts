import { customerRoutes } from "./customers.ts";
import { listRoutes } from "./lists.ts";

export const customersRoutes = [...customerRoutes, ...listRoutes];
