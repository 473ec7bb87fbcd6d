// A route is data: one declaration validates a request, runs it, types its callers and describes it in OpenAPI.

import type * as z from "zod/mini";
import type { Caller, CallerKind } from "../../features/keys/callers.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";

/** Where Stripe posts. The ingest answers it, and no route does. */
export const WEBHOOK_PATH = "/webhooks/stripe";

/** `Authorization: Bearer` does as well. */
export const KEY_HEADER = "x-guapocado-key";

export const METHODS = ["GET", "POST", "PUT", "DELETE"] as const;
export type HttpMethod = (typeof METHODS)[number];

/** The input of any other method is in its query. */
export const hasBody = (method: string): boolean => method === "POST" || method === "PUT";

/** A request as each host can give it cheaply. Loading the web `Request` class alone would slow a cold start. */
export interface ApiRequest {
  method: string;
  /** Still percent-encoded, as is `query`, which has no leading "?". */
  path: string;
  query: string;
  /** Names are in lower case. */
  headers: Readonly<Record<string, string | string[] | undefined>>;
  body: Uint8Array;
}

export interface ApiResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** How a route's change appears in the audit log. The entry's `metadata` is the input. */
export interface AuditRule<Input, Output> {
  /** The type of resource, then a verb: `grant.create`. */
  action: `${string}.${string}`;
  /** Asked before the change, with no output, and again after it. The default is the input's `id`, else the customer. */
  resourceId?(input: Input, output: Output | undefined): string | undefined;
  /** Whose erasure empties the entry's `metadata`. Asked like `resourceId`. The default is the input's `customerId`. */
  customerId?(input: Input, output: Output | undefined): string | undefined;
  /** Takes the input's place, where that holds a secret or is long. Asked like `resourceId`. */
  metadata?(input: Input, output: Output | undefined): Record<string, unknown>;
  /** The change may be in Stripe or in a secret alone, so its entry is stored before the call runs. */
  outsideTheTable?: true;
}

/** `Input` is what the handler gets, and `Sent` is what a caller sends: the same, before defaults and conversions. */
export interface RouteOf<Method extends HttpMethod, Path extends string, Input, Output, Sent = Input> {
  method: Method;
  /** Parameters are written `:name`. */
  path: Path;
  summary: string;
  /** The weakest kind of key that may call it. The default is `server`. */
  openTo?: CallerKind;
  /** The default is 64 KiB. */
  maxBodyBytes?: number;
  /** The path's parameters, with the body or the query. Built on first use. `z.strictObject` refuses unknown fields. */
  input(): z.ZodMiniType<Input, Sent>;
  output(): z.ZodMiniType<Output>;
  handle(input: Input, context: PipelineContext, caller: Caller): Promise<NoInfer<Output>> | NoInfer<Output>;
  /** It always answers 202. */
  status?: 202;
  /** It answers 202 when this holds, and otherwise 200. */
  isPending?(output: NoInfer<Output>): boolean;
  /** `false` for a spend. Any other method than GET is logged by default, under its path and with no input. */
  audit?: AuditRule<NoInfer<Input>, NoInfer<Output>> | false;
}

/** Any route. One that is declared as this has no entry in `calls.ts`. */
export interface Route extends RouteOf<HttpMethod, string, unknown, unknown, unknown> {
  /** Keeps the compiler from widening the other routes of its list to this type. */
  untyped?: never;
}

/** A request that has been let in, with its input validated. */
export interface RouteCall {
  route: Route;
  input: unknown;
  caller: Caller;
  requestId: string;
}

export const isAudited = ({ method, audit }: Route): boolean => method !== "GET" && audit !== false;

export const route = <Method extends HttpMethod, const Path extends string, Input, Output, Sent>(
  definition: RouteOf<Method, Path, Input, Output, Sent>,
): RouteOf<Method, Path, Input, Output, Sent> => definition;
