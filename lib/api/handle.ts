// Answers an API request, the same on Lambda and locally.

import { randomUUID } from "node:crypto";
import { LinearRouter } from "hono/router/linear-router";
import { BusyError } from "../engine/refusals.ts";
import { isTransient } from "../engine/retrying.ts";
import { LimitError, type Refusal, RefusedError } from "../engine/store/errors.ts";
import { callerOf } from "../features/keys/api-keys.ts";
import { isAtLeast } from "../features/keys/callers.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { readInput } from "./http/read-input.ts";
import { type ApiRequest, type ApiResponse, METHODS, type Route } from "./http/route.ts";
import { routes, UNSUPPORTED } from "./route-table.ts";

export const MAX_BODY_BYTES = 64 * 1024;
export const KEY_HEADER = "x-guapocado-key";

const STATUS_OF_REFUSAL: Record<Refusal, number> = {
  invalid: 400,
  not_found: 404,
  conflict: 409,
  insufficient: 429,
  not_configured: 501,
};

const CORS = {
  "access-control-allow-origin": "*",
  // Guapocado's clients add headers of their own, such as Guapocado-Version.
  "access-control-allow-headers": `${KEY_HEADER}, content-type, *`,
  "access-control-allow-methods": "GET",
  "access-control-expose-headers": "x-request-id",
  "access-control-max-age": "86400",
};

const router = new LinearRouter<Route>();
for (const route of routes) router.add(route.method, route.path, route);

type Reply = [status: number, body: unknown, headers?: Record<string, string>];

const failure = (status: number, error: string): Reply => [status, { error }];

const weakestFor = (route?: Route): Route["openTo"] & string =>
  route?.openTo ?? (route?.forClients ? "client" : "server");
const isForBrowsers = (route?: Route): boolean => isAtLeast("token", weakestFor(route));

function find(method: string, path: string): [Route?, Record<string, string>?] {
  const [matches] = router.match(method, path);
  return (matches[0] ?? []) as [Route?, Record<string, string>?];
}

function unrouted({ path }: ApiRequest): Reply {
  const missing = Object.entries(UNSUPPORTED).find(([prefix]) => path === prefix || path.startsWith(`${prefix}/`));
  if (missing) return failure(501, missing[1]);
  const allow = METHODS.filter((method) => find(method, path).length).join(", ");
  return allow ? [405, { error: `This route takes ${allow}` }, { allow }] : failure(404, "There is no such route");
}

async function run(
  context: PipelineContext,
  request: ApiRequest,
  route: Route | undefined,
  parameters: Record<string, string>,
): Promise<Reply> {
  if (request.path === "/health") return [200, { status: "ok", mode: context.settings.mode }];
  if (!request.path.startsWith("/v1/")) return unrouted(request);
  if (request.method === "OPTIONS" && isForBrowsers(route)) return [204, undefined];
  const maxBodyBytes = route?.maxBodyBytes ?? MAX_BODY_BYTES;
  if (request.body.length > maxBodyBytes) return failure(413, `The body is over ${maxBodyBytes / 1024} KiB`);
  const key = request.headers[KEY_HEADER];
  if (typeof key !== "string" || !key) return failure(401, `The ${KEY_HEADER} header is missing`);
  const caller = await callerOf(context, key);
  if (!caller) return failure(401, "The API key is unknown or revoked");
  if (!isAtLeast(caller.kind, weakestFor(route))) return failure(403, "This route needs a server key");
  if (!route || request.method === "OPTIONS") return unrouted(request);
  const output = await route.handle(readInput(route, parameters, request), context, caller);
  return [route.isPending?.(output) ? 202 : (route.status ?? 200), output];
}

function explain({ report }: PipelineContext, error: unknown, during: string): Reply {
  if (error instanceof RefusedError) return failure(STATUS_OF_REFUSAL[error.refusal], error.message);
  if (error instanceof BusyError)
    return [503, { error: error.message }, { "retry-after": String(error.retryAfterSeconds) }];
  if (error instanceof LimitError) return failure(400, error.message);
  report({ what: "error", during, error: String(error) });
  return isTransient(error)
    ? failure(503, "A service that billhook needs cannot be reached. Try again")
    : failure(500, "billhook failed. Its log has the cause under this request's id");
}

export async function handleApi(context: PipelineContext, request: ApiRequest): Promise<ApiResponse> {
  const requestId = randomUUID();
  const [route, parameters = {}] = find(request.method === "OPTIONS" ? "GET" : request.method, request.path);
  const [status, body, more] = await run(context, request, route, parameters).catch((error) =>
    explain(context, error, `${request.method} ${route?.path} (request ${requestId})`),
  );
  const headers = { "content-type": "application/json", "cache-control": "no-store", "x-request-id": requestId };
  return {
    status,
    headers: { ...headers, ...more, ...(isForBrowsers(route) && CORS) },
    body: JSON.stringify(body) ?? "",
  };
}
