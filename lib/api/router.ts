// Finds a request's route. Checks and spends are nearly all of the traffic, so no other route is loaded for them.
import { LinearRouter } from "hono/router/linear-router";
import type { Route } from "./http/route.ts";
import { accessRoutes } from "./routes/access/index.ts";
import { usageRoutes } from "./routes/usage/index.ts";

export interface Match {
  route: Route;
  /** Still percent-encoded. */
  parameters: Record<string, string>;
}

type Matcher = (method: string, path: string) => Match | undefined;

function matcherOf(routes: readonly Route[]): Matcher {
  const router = new LinearRouter<Route>();
  for (const route of routes) router.add(route.method, route.path, route);
  return (method, path) => {
    const [[first]] = router.match(method, path);
    return first && { route: first[0], parameters: first[1] as Record<string, string> };
  };
}

const matchFrequent = matcherOf([...accessRoutes, ...usageRoutes]);
let matchAny: Matcher | undefined;

export async function findRoute(method: string, path: string): Promise<Match | undefined> {
  const frequent = matchFrequent(method, path);
  if (frequent) return frequent;
  matchAny ??= matcherOf((await import("./route-table.ts")).routes);
  return matchAny(method, path);
}
