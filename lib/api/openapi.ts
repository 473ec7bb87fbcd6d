// Describes the routes as OpenAPI 3.1. Only the script that writes the document imports this.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import * as outputs from "./http/outputs.ts";
import { MAX_BODY_BYTES } from "./http/read-input.ts";
import { hasBody, KEY_HEADER, type Route } from "./http/route.ts";
import { routes } from "./route-table.ts";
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

const FAILURES = `400 bad input, 401 bad key, 403 wrong kind of key, 404 unknown key or id, 409 conflict, 413 body over ${MAX_BODY_BYTES} bytes, 429 balance short, 501 not available, 503 try again`;

/** Read as input, an object is left open, so that a generated client survives a new field. */
function schemaOf(type: z.ZodMiniType): Schema {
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

function operation(route: Route): object {
  const { properties = {}, required = [] } = schemaOf(route.input());
  const isInPath = (name: string): boolean => route.path.split("/").includes(`:${name}`);
  const isInBody = (name: string): boolean => hasBody(route.method) && !isInPath(name);
  const fields = Object.entries(properties);
  const body = Object.fromEntries(fields.filter(([name]) => isInBody(name)));
  const needed = required.filter(isInBody);
  const content = json({ type: "object", properties: body, ...(needed.length > 0 && { required: needed }) });
  return {
    operationId: operationId(route),
    summary: route.summary,
    ...(route.forClients && { security: [{ serverKey: [] }, { clientKey: [] }] }),
    parameters: fields
      .filter(([name]) => !isInBody(name))
      .map(([name, schema]) => ({
        name,
        in: isInPath(name) ? "path" : "query",
        required: required.includes(name),
        schema,
      })),
    ...(Object.keys(body).length > 0 && { requestBody: { required: needed.length > 0, content } }),
    responses: {
      [route.status ?? 200]: { description: route.status ? "Accepted" : "OK", content: json(schemaOf(route.output())) },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
}

const health = {
  operationId: "getHealth",
  summary: "Whether the API is up, and its mode",
  security: [],
  responses: {
    200: {
      description: "OK",
      content: json(schemaOf(z.object({ status: z.string(), mode: z.enum(["test", "live"]) }))),
    },
  },
};

export function openApiDocument(): object {
  const paths: Record<string, object> = { "/health": { get: health } };
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route) };
  }
  const key = { type: "apiKey", in: "header", name: KEY_HEADER };
  return {
    openapi: "3.1.0",
    info: { title: "billhook", version: "1", license: { name: "MIT", identifier: "MIT" } },
    security: [{ serverKey: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: {
        serverKey: { ...key, description: "sk_guap_test_… or sk_guap_live_…" },
        clientKey: { ...key, description: "ck_guap_test_… or ck_guap_live_…" },
      },
      responses: {
        Failure: {
          description: FAILURES,
          headers: { "x-request-id": { schema: { type: "string" } } },
          content: json(schemaOf(z.object({ error: z.string() }))),
        },
      },
    },
  };
}
