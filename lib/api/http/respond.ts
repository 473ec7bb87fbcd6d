// A request's way to its route and back.

import { randomUUID } from "node:crypto";
import { errorReport } from "../../engine/error-report.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { authenticate, authorize, fieldsFixedFor, isForBrowsers } from "./authorize.ts";
import { HttpError, type Reply, replyToFault, replyToRefusal } from "./failures.ts";
import { checkBodySize, readInput } from "./read-input.ts";
import { type ApiRequest, type ApiResponse, KEY_HEADER, METHODS, type RouteCall } from "./route.ts";
import type { Match, Router } from "./router.ts";

export interface Api {
  findRoute: Router;
  run(context: PipelineContext, call: RouteCall): unknown;
}

const CORS = {
  "access-control-allow-origin": "*",
  // Guapocado's clients add headers of their own, such as Guapocado-Version. The wildcard leaves out `authorization`.
  "access-control-allow-headers": `${KEY_HEADER}, authorization, content-type, *`,
  "access-control-allow-methods": "GET",
  "access-control-expose-headers": "x-request-id, retry-after",
  "access-control-max-age": "86400",
};

function unrouted({ findRoute }: Api, { path }: ApiRequest): HttpError {
  const allow = METHODS.filter((method) => findRoute(method, path)).join(", ");
  return allow
    ? new HttpError(405, `This route takes ${allow}`, { allow })
    : new HttpError(404, "There is no such route");
}

async function answer(
  api: Api,
  context: PipelineContext,
  request: ApiRequest,
  match: Match | undefined,
  requestId: string,
): Promise<Reply> {
  if (request.path === "/health") return { status: 200, body: { status: "ok", mode: context.settings.mode } };
  if (!request.path.startsWith("/v1/")) throw unrouted(api, request);
  if (request.method === "OPTIONS" && match && isForBrowsers(match.route)) return { status: 204, body: undefined };
  checkBodySize(match?.route, request);
  const caller = await authenticate(context, request);
  if (!match || request.method === "OPTIONS") throw unrouted(api, request);
  const { route, parameters } = match;
  authorize(caller, route);
  const input = readInput(route, request, parameters, fieldsFixedFor(caller));
  const output = await api.run(context, { route, input, caller, requestId });
  return { status: route.isPending?.(output) ? 202 : (route.status ?? 200), body: output };
}

export async function respond(api: Api, context: PipelineContext, request: ApiRequest): Promise<ApiResponse> {
  const requestId = randomUUID();
  const method = request.method === "OPTIONS" ? "GET" : request.method;
  const match = api.findRoute(method, request.path);
  const reply = await answer(api, context, request, match, requestId).catch((error) => {
    const refusal = replyToRefusal(error);
    if (refusal) return refusal;
    const during = `${request.method} ${match?.route.path} (request ${requestId})`;
    context.report(errorReport(during, error));
    return replyToFault(error);
  });
  const headers = {
    "content-type": "application/json",
    "cache-control": "no-store",
    "x-request-id": requestId,
    ...reply.headers,
    ...(match && isForBrowsers(match.route) && CORS),
  };
  return { status: reply.status, headers, body: JSON.stringify(reply.body) ?? "" };
}
