import { handleCheckOrSpend, isCheckOrSpend } from "../lib/api/checks-and-spends.ts";
import { apiContext, apiHandler } from "../lib/aws/api-handler.ts";
import { type ApiEvent, type GatewayResult, requestOf } from "../lib/aws/gateway-events.ts";

const checkOrSpend = apiHandler((request) => handleCheckOrSpend(apiContext, request));

export async function handler(event: ApiEvent): Promise<GatewayResult> {
  const request = requestOf(event);
  if (isCheckOrSpend(request)) return checkOrSpend(request);
  // A bundle of its own, beside this one.
  const { anyRoute } = await import("../lib/aws/any-route.ts");
  return anyRoute(request);
}
