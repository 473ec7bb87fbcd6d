// A route is data: the same declaration validates a request, runs it, and describes it in the OpenAPI document.

import type * as z from "zod/mini";
import type { PipelineContext } from "../../pipeline/projector/features.ts";

/** Where Stripe posts. The ingest answers it, and no route does. */
export const WEBHOOK_PATH = "/webhooks/stripe";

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

export interface Route<Input = unknown, Output = unknown> {
  method: "GET" | "POST" | "DELETE";
  /** Parameters are written `:name`. */
  path: string;
  summary: string;
  /** Client keys may call it too, from a browser. */
  forClients?: boolean;
  status?: 202;
  /** The path's parameters, together with the JSON body of a POST or else the query. Built on first use. */
  input(): z.ZodMiniType<Input>;
  output(): z.ZodMiniType<Output>;
  handle(input: Input, context: PipelineContext): Promise<NoInfer<Output>> | NoInfer<Output>;
}

export const route = <Input, Output>(definition: Route<Input, Output>): Route => definition as Route;
