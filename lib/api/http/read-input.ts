// Turns a request into a route's validated input, or refuses it with the cause.
import { toDotPath } from "zod/v4/core";
import en from "zod/v4/locales/en.js";
import { nestsWithin } from "../../billing/common/collections.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { HttpError } from "./failures.ts";
import { type ApiRequest, type HttpMethod, hasBody, type Route } from "./route.ts";

export const MAX_BODY_BYTES = 64 * 1024;
const MAX_NESTING = 32;

type Fields = Record<string, unknown>;

const schemas = new WeakMap<Route, ReturnType<Route["input"]>>();
const messages = { error: en().localeError };

function parseBody(body: Uint8Array): Fields {
  let value: unknown;
  try {
    value = body.length ? JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(body)) : {};
  } catch {
    throw new RefusedError("invalid", "The body is not JSON in UTF-8");
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new RefusedError("invalid", "The body is not a JSON object");
  }
  if (!nestsWithin(value, MAX_NESTING))
    throw new RefusedError("invalid", `The body nests deeper than ${MAX_NESTING} levels`);
  return value as Fields;
}

/** Strictly, because a lenient reading would turn different bytes into the same customer id. */
function decode(text: string, part: "path" | "query"): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new RefusedError("invalid", `The ${part} is not percent-encoded UTF-8`);
  }
}

const decodeParameters = (parameters: Record<string, string>): object =>
  Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, decode(value, "path")]));

function parseQuery(query: string): Fields {
  decode(query, "query");
  const fields = [...new URLSearchParams(query)];
  const given = Object.fromEntries(fields);
  if (Object.keys(given).length < fields.length) throw new RefusedError("invalid", "The query repeats a parameter");
  return given;
}

/** A PUT may name its resource in the query, as the GET and the DELETE of that resource do. */
function parseFields(method: HttpMethod, { query, body }: ApiRequest): object {
  if (!hasBody(method)) return parseQuery(query);
  const inBody = parseBody(body);
  if (method !== "PUT") return inBody;
  const inQuery = parseQuery(query);
  const differing = Object.keys(inQuery).find((name) => Object.hasOwn(inBody, name) && inBody[name] !== inQuery[name]);
  if (differing) throw new RefusedError("invalid", `The query and the body differ in ${JSON.stringify(differing)}`);
  return { ...inQuery, ...inBody };
}

const folded = (name: string): string => name.toLowerCase().replaceAll(/[_-]/g, "");

/** Unknown fields are ignored, but a misspelt `idempotencyKey` would then charge twice in silence. */
function refuseMisspelt(given: object, known: readonly string[]): void {
  for (const name of Object.keys(given)) {
    const meant = !known.includes(name) && known.find((field) => folded(field) === folded(name));
    if (meant) throw new RefusedError("invalid", `${JSON.stringify(name)} should be spelt ${meant}`);
  }
}

export function checkBodySize(route: Route | undefined, { body }: ApiRequest): void {
  const maxBytes = route?.maxBodyBytes ?? MAX_BODY_BYTES;
  if (body.length > maxBytes) throw new HttpError(413, `The body is over ${maxBytes / 1024} KiB`);
}

/** `fixed` holds what the caller's token settles. */
export function readInput(
  route: Route,
  request: ApiRequest,
  parameters: Record<string, string>,
  fixed: Record<string, string>,
): unknown {
  const schema = schemas.get(route) ?? route.input();
  schemas.set(route, schema);
  const known = "shape" in schema ? Object.keys(schema.shape as object) : [];
  const given = parseFields(route.method, request);
  refuseMisspelt(given, known);
  const implied = Object.entries({ idempotencyKey: request.headers["idempotency-key"], ...fixed }).filter(
    ([name, value]) => value !== undefined && known.includes(name),
  );
  const fields: Fields = { ...Object.fromEntries(implied), ...given, ...decodeParameters(parameters) };
  for (const [name, value] of Object.entries(fixed)) {
    if ((fields[name] ?? value) !== value) throw new HttpError(403, `The token is for another ${name}`);
  }
  const result = schema.safeParse(fields, messages);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => `${toDotPath(path) || "body"}: ${message}`);
  throw new RefusedError("invalid", problems.join("; "));
}
