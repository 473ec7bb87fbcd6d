// Turns a request into a route's validated input, or refuses it with the cause.
import { toDotPath } from "zod/v4/core";
import en from "zod/v4/locales/en.js";
import { nestsWithin } from "../billing/records.ts";
import { RefusedError } from "../pipeline/errors.ts";
import type { ApiRequest, Route } from "./route.ts";

const MAX_NESTING = 32;

const schemas = new WeakMap<Route, ReturnType<Route["input"]>>();
const messages = { error: en().localeError };

function parseBody(body: Uint8Array): object {
  let value: unknown;
  try {
    value = body.length ? JSON.parse(new TextDecoder().decode(body)) : {};
  } catch {
    throw new RefusedError("invalid", "The body is not JSON");
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new RefusedError("invalid", "The body is not a JSON object");
  }
  if (!nestsWithin(value, MAX_NESTING))
    throw new RefusedError("invalid", `The body nests deeper than ${MAX_NESTING} levels`);
  return value;
}

function decodeParameters(parameters: Record<string, string>): object {
  try {
    return Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, decodeURIComponent(value)]));
  } catch {
    throw new RefusedError("invalid", "The path is not percent-encoded properly");
  }
}

export function readInput(route: Route, parameters: Record<string, string>, request: ApiRequest): unknown {
  const schema = schemas.get(route) ?? route.input();
  schemas.set(route, schema);
  const given =
    route.method === "POST" ? parseBody(request.body) : Object.fromEntries(new URLSearchParams(request.query));
  const result = schema.safeParse({ ...given, ...decodeParameters(parameters) }, messages);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => `${toDotPath(path) || "body"}: ${message}`);
  throw new RefusedError("invalid", problems.join("; "));
}
