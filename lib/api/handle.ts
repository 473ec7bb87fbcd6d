// Answers an API request, the same on Lambda and locally.

import { randomUUID } from "node:crypto";
import { errorReport } from "../engine/error-report.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { authenticate, authorize, fieldsFixedFor, isForBrowsers } from "./http/authorize.ts";
import { HttpError, type Reply, replyToFault, replyToRefusal } from "./http/failures.ts";
import { checkBodySize, readInput } from "./http/read-input.ts";
import { type ApiRequest, type ApiResponse, KEY_HEADER, METHODS } from "./http/route.ts";
import { findRoute, type Match } from "./router.ts";

export { KEY_HEADER };

const CORS = {
  "access-control-allow-origin": "*",
  // Guapocado's clients add headers of their own, such as Guapocado-Version. The wildcard leaves out `authorization`.
  "access-control-allow-headers": `${KEY_HEADER}, authorization, content-type, *`,
  "access-control-allow-methods": "GET",
  "access-control-expose-headers": "x-request-id, retry-after",
  "access-control-max-age": "86400",
};

async function unrouted({ path }: ApiRequest): Promise<HttpError> {
  const matches = await Promise.all(METHODS.map((method) => findRoute(method, path)));
  const allow = matches.flatMap((match) => match?.route.method ?? []).join(", ");
  return allow
    ? new HttpError(405, `This route takes ${allow}`, { allow })
    : new HttpError(404, "There is no such route");
}

async function run(
  context: PipelineContext,
  request: ApiRequest,
  match: Match | undefined,
  requestId: string,
): Promise<Reply> {
  if (request.path === "/health") return { status: 200, body: { status: "ok", mode: context.settings.mode } };
  if (!request.path.startsWith("/v1/")) throw await unrouted(request);
  if (request.method === "OPTIONS" && match && isForBrowsers(match.route)) return { status: 204, body: undefined };
  checkBodySize(match?.route, request);
  const caller = await authenticate(context, request);
  if (!match || request.method === "OPTIONS") throw await unrouted(request);
  const { route, parameters } = match;
  authorize(caller, route);
  const input = readInput(route, request, parameters, fieldsFixedFor(caller));
  const isAudited = route.method !== "GET" && route.audit !== false;
  const output = isAudited
    ? await (await import("./auditing.ts")).runAudited(context, { route, input, caller, requestId })
    : await route.handle(input, context, caller);
  return { status: route.isPending?.(output) ? 202 : (route.status ?? 200), body: output };
}

export async function handleApi(context: PipelineContext, request: ApiRequest): Promise<ApiResponse> {
  const requestId = randomUUID();
  const method = request.method === "OPTIONS" ? "GET" : request.method;
  const match = request.path.startsWith("/v1/") ? await findRoute(method, request.path) : undefined;
  const reply = await run(context, request, match, requestId).catch((error) => {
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
