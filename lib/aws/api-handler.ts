// What the API function's two bundles are both made from.
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import type { Context } from "../engine/ports.ts";
import { createContext } from "./context.ts";
import { type GatewayResult, resultOf } from "./gateway-events.ts";
import { reporting } from "./runtime.ts";

export type ApiHandler = (request: ApiRequest) => Promise<GatewayResult>;

const refuse = (): Promise<never> => Promise.reject(new Error("The API has no queue: it writes tasks to the table"));

export const apiContext: Context = createContext(() => ({ send: refuse, schedule: refuse, wake: refuse }));

export const apiHandler = (handle: (request: ApiRequest) => Promise<ApiResponse>): ApiHandler =>
  reporting("api", async (request: ApiRequest) => resultOf(await handle(request)));
