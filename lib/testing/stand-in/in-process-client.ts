// Stripe's own client, with a function call where its socket would be.
import Stripe from "stripe";
import type { ApiRequest, ApiResponse } from "../../api/http/route.ts";

/** Stands between the client and the stand-in. It may call `send` late, twice or never, and throws to lose the answer. */
export type Via = (request: ApiRequest, send: () => Promise<ApiResponse>) => Promise<ApiResponse>;

type HttpClient = NonNullable<Stripe.StripeConfig["httpClient"]>;

/** It never retries, since the client would pause on the real clock. */
export function inProcessClient(apiKey: string, handle: (request: ApiRequest) => Promise<ApiResponse>): Stripe {
  const httpClient: HttpClient = {
    getClientName: () => "in-process",
    async makeRequest(_host, _port, target, method, sent, data): ReturnType<HttpClient["makeRequest"]> {
      const [path = "", query = ""] = target.split("?");
      const headers = Object.fromEntries(Object.entries(sent).map(([name, value]) => [name.toLowerCase(), `${value}`]));
      const response = await handle({ method, path, query, headers, body: Buffer.from(data ?? "") });
      return {
        getStatusCode: () => response.status,
        getHeaders: () => response.headers,
        getRawResponse: () => ({ statusCode: response.status, headers: response.headers }),
        toStream: () => new Response(response.body).body,
        toJSON: async () => JSON.parse(response.body),
      };
    },
  };
  return new Stripe(apiKey, { httpClient, telemetry: false, maxNetworkRetries: 0 });
}
