import { LinearRouter } from "hono/router/linear-router";
import type { Route } from "./route.ts";

export interface Match {
  route: Route;
  /** Still percent-encoded. */
  parameters: Record<string, string>;
}

export type Router = (method: string, path: string) => Match | undefined;

/** Of two routes that match, the earlier wins. */
export function routerOf(routes: readonly Route[]): Router {
  const router = new LinearRouter<Route>();
  for (const route of routes) router.add(route.method, route.path, route);
  return (method, path) => {
    const [[first]] = router.match(method, path);
    return first && { route: first[0], parameters: first[1] as Record<string, string> };
  };
}
