// Stripe's own client, with a function call where its socket would be.
import Stripe from "stripe";
import type { ApiRequest, ApiResponse } from "../../api/http/route.ts";
import { STRIPE_TIMEOUT_MS } from "../../engine/stripe-client.ts";

export interface ClientRequest extends ApiRequest {
  /** How long the client would wait for the answer. */
  timeoutMs: number;
}

/** Stands between the client and the stand-in. It may call `send` late, twice or never, and throws to lose the answer. */
export type Via = (request: ClientRequest, send: () => Promise<ApiResponse>) => Promise<ApiResponse>;

type HttpClient = NonNullable<Stripe.StripeConfig["httpClient"]>;

/** It never retries, since the client would pause on the real clock. */
export function inProcessClient(apiKey: string, handle: (request: ClientRequest) => Promise<ApiResponse>): Stripe {
  const httpClient: HttpClient = {
    getClientName: () => "in-process",
    async makeRequest(
      _host,
      _port,
      target,
      method,
      sent,
      data,
      _protocol,
      timeoutMs,
    ): ReturnType<HttpClient["makeRequest"]> {
      const [path = "", query = ""] = target.split("?");
      const headers = Object.fromEntries(Object.entries(sent).map(([name, value]) => [name.toLowerCase(), `${value}`]));
      const response = await handle({ method, path, query, headers, body: Buffer.from(data ?? ""), timeoutMs });
      return {
        getStatusCode: () => response.status,
        getHeaders: () => response.headers,
        getRawResponse: () => ({ statusCode: response.status, headers: response.headers }),
        toStream: () => new Response(response.body).body,
        toJSON: async () => JSON.parse(response.body),
      };
    },
  };
  return new Stripe(apiKey, { httpClient, telemetry: false, timeout: STRIPE_TIMEOUT_MS, maxNetworkRetries: 0 });
}
