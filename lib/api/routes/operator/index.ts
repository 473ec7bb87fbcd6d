import type { Route } from "../../route.ts";

export const operatorRoutes: Route[] = [];
