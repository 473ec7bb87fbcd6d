// Describes the routes as OpenAPI 3.1. No function loads it.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { CALLER_KINDS, isAtLeast } from "../features/keys/callers.ts";
import { weakestCallerOf } from "./http/authorize.ts";
import * as outputs from "./http/outputs.ts";
import { MAX_BODY_BYTES } from "./http/read-input.ts";
import { hasBody, KEY_HEADER, type Route } from "./http/route.ts";
import { ROUTE_GROUPS } from "./route-table.ts";
import { plan } from "./routes/selling/schemas.ts";
import { balance, overagePeriod } from "./routes/usage/schemas.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const SHARED = {
  Customer: outputs.customer,
  Invoice: outputs.invoice,
  Limit: outputs.limit,
  OveragePeriod: overagePeriod,
  Plan: plan,
  Purchase: outputs.purchase,
  Subscription: outputs.subscription,
  UsageBalance: balance,
  EventFilter: outputs.eventFilter,
};

const FAILURES = [
  "400 bad input",
  "401 bad key",
  "403 wrong kind of key",
  "404 unknown entitlement or id",
  "409 conflict",
  "413 body too large",
  "429 balance short",
  "501 needs a Stripe key or permission",
  "503 try again",
].join(", ");

const KEYS =
  "Each operation's x-callers names the kinds that it takes: server (sk_), support (hk_), read (rk_), token (ct_) or client (ck_)";

/** Read as input, an object is left open, so that a generated client survives a new field. */
export function schemaOf(type: z.ZodMiniType): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io: "input" });
  return schema;
}

const schemas = Object.fromEntries(Object.entries(SHARED).map(([name, type]) => [name, schemaOf(type())]));

function withReferences(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withReferences);
  const name = Object.keys(schemas).find((each) => isDeepStrictEqual(schemas[each], value));
  if (name) return { $ref: `#/components/schemas/${name}` };
  return Object.fromEntries(Object.entries(value).map(([field, inner]) => [field, withReferences(inner)]));
}

const json = (schema: Schema): object => ({ "application/json": { schema: withReferences(schema) } });

const operationId = ({ method, path }: Route): string =>
  method.toLowerCase() +
  path
    .replace(/^\/v1/, "")
    .replaceAll(":", "by-")
    .replace(/[/-](\w)/g, (_, letter: string) => letter.toUpperCase());

function responsesOf({ status, isPending, output }: Route): object {
  const content = json(schemaOf(output()));
  return {
    ...(status !== 202 && { 200: { description: "OK", content } }),
    ...((status === 202 || isPending) && { 202: { description: "Accepted", content } }),
    default: { $ref: "#/components/responses/Failure" },
  };
}

function operation(route: Route): object {
  const { properties = {}, required = [], additionalProperties } = schemaOf(route.input());
  const isInPath = (name: string): boolean => route.path.split("/").includes(`:${name}`);
  const isInBody = (name: string): boolean => hasBody(route.method) && !isInPath(name);
  const fields = Object.entries(properties);
  const body = Object.fromEntries(fields.filter(([name]) => isInBody(name)));
  const needed = required.filter(isInBody);
  const requestBody = {
    description: `At most ${(route.maxBodyBytes ?? MAX_BODY_BYTES) / 1024} KiB`,
    required: needed.length > 0,
    content: json({
      type: "object",
      properties: body,
      ...(needed.length > 0 && { required: needed }),
      ...(additionalProperties === false && { additionalProperties }),
    }),
  };
  return {
    operationId: operationId(route),
    summary: route.summary,
    "x-callers": CALLER_KINDS.filter((kind) => isAtLeast(kind, weakestCallerOf(route))),
    ...(route.audit && { "x-audit-action": route.audit.action }),
    parameters: fields
      .filter(([name]) => !isInBody(name))
      .map(([name, schema]) => ({
        name,
        in: isInPath(name) ? "path" : "query",
        required: required.includes(name),
        schema,
      })),
    ...(Object.keys(body).length > 0 && { requestBody }),
    responses: responsesOf(route),
  };
}

const health = {
  operationId: "getHealth",
  summary: "Whether the API is up, and its mode",
  security: [],
  responses: {
    200: {
      description: "OK",
      content: json(schemaOf(z.object({ status: z.string(), mode: outputs.mode() }))),
    },
  },
};

export const pathOf = ({ path }: Route): string => path.replace(/:(\w+)/g, "{$1}");

export function openApiDocument(): object {
  const paths: Record<string, object> = { "/health": { get: health } };
  for (const [tag, routes] of Object.entries<readonly Route[]>(ROUTE_GROUPS)) {
    for (const route of routes) {
      const path = pathOf(route);
      paths[path] = { ...paths[path], [route.method.toLowerCase()]: { tags: [tag], ...operation(route) } };
    }
  }
  return {
    openapi: "3.1.0",
    info: { title: "billhook", version: "1", license: { name: "MIT", identifier: "MIT" } },
    security: [{ bearer: [] }, { header: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer", description: KEYS },
        header: { type: "apiKey", in: "header", name: KEY_HEADER, description: KEYS },
      },
      responses: {
        Failure: {
          description: FAILURES,
          headers: {
            "x-request-id": { schema: { type: "string" } },
            "retry-after": { description: "With a 503 that changed nothing", schema: { type: "integer" } },
          },
          content: json(schemaOf(z.object({ error: z.string() }))),
        },
      },
    },
  };
}
