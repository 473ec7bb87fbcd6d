// Stripe's own client, whose requests are calls of a worker and so meet its faults. It opens no socket.
import Stripe from "stripe";
import type { Worker } from "./worker.ts";

export interface StripeRequest {
  method: string;
  path: string;
  query: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

export interface StripeAnswer {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export type StripeHandler = (request: StripeRequest) => Promise<StripeAnswer> | StripeAnswer;

/** Gives `CloudOptions.stripe`. The handler must not wait for real time or I/O. */
export const stripeThrough =
  (handle: StripeHandler) =>
  (worker: Worker, apiKey: string | null): Stripe | null => {
    if (!apiKey) return null;
    async function makeRequest(_host, _port, target: string, method: string, sent: object, form: string) {
      const [path, query = ""] = target.split("?");
      const headers = Object.fromEntries(Object.entries(sent).map(([name, value]) => [name.toLowerCase(), `${value}`]));
      const request = { method, path, query, headers, body: Buffer.from(form ?? "") };
      const answer = await worker.call(`Stripe ${method} ${path}`, () => handle(request), {
        changes: method !== "GET",
      });
      return {
        getStatusCode: () => answer.status,
        getHeaders: () => answer.headers,
        getRawResponse: () => ({}),
        toJSON: async () => JSON.parse(answer.body),
      };
    }
    // The client's own retries would pause on the real clock.
    const httpClient = { getClientName: () => "simulation", makeRequest };
    return new Stripe(apiKey, { httpClient, telemetry: false, maxNetworkRetries: 0 });
  };
