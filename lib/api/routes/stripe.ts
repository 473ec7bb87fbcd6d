import type { Route } from "../route.ts";

export const stripeRoutes: Route[] = [];
