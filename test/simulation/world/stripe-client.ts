// Stripe's own client, whose requests are calls of a worker and so meet its faults. It opens no socket.
import type Stripe from "stripe";
import type { ApiResponse } from "../../../lib/api/http/route.ts";
import { type ClientRequest, inProcessClient } from "../../../lib/testing/stand-in/in-process-client.ts";
import type { Worker } from "./worker.ts";

export type StripeHandler = (request: ClientRequest) => Promise<ApiResponse> | ApiResponse;

/** Gives `CloudOptions.stripe`. The handler must not wait for real time or I/O. */
export const stripeThrough =
  (handle: StripeHandler) =>
  (worker: Worker, apiKey: string | null): Stripe | null => {
    if (!apiKey) return null;
    return inProcessClient(apiKey, (request) => {
      const { method, path } = request;
      return worker.call(`Stripe ${method} ${path}`, () => handle(request), { changes: method !== "GET" });
    });
  };
