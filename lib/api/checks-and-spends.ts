// Checks and spends are nearly all of the API's traffic. On Lambda they are answered without loading any other route.
import type { Context } from "../engine/ports.ts";
import { type Api, respond } from "./http/respond.ts";
import type { ApiRequest, ApiResponse } from "./http/route.ts";
import { routerOf } from "./http/router.ts";
import { checkRoutes } from "./routes/access/checks.ts";
import { spendRoutes } from "./routes/usage/spends.ts";

const api: Api = {
  findRoute: routerOf([...checkRoutes, ...spendRoutes]),
  run: (context, { route, input, caller }) => route.handle(input, context, caller),
};

const refuse = (): Promise<never> => Promise.reject(new Error("A check or a spend neither calls Stripe nor commits"));

export const isCheckOrSpend = ({ method, path }: ApiRequest): boolean => api.findRoute(method, path) !== undefined;

export const handleCheckOrSpend = (context: Context, request: ApiRequest): Promise<ApiResponse> =>
  respond(api, { ...context, stripe: refuse, features: refuse }, request);
