// The whole of billhook in one process, on the embedded store.

import { features } from "../api/features.ts";
import { handleApi } from "../api/handle.ts";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import { WEBHOOK_PATH } from "../api/http/route.ts";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../billing/common/time.ts";
import { errorReport } from "../engine/error-report.ts";
import type { DeliveryContext, Report, Secrets } from "../engine/ports.ts";
import { UnavailableError } from "../engine/store/errors.ts";
import { stripePort } from "../engine/stripe-client.ts";
import { enrolInitialKeys } from "../features/keys/api-keys.ts";
import { createHttpTransport } from "../pipeline/delivery/http-transport.ts";
import { ingest } from "../pipeline/ingest/ingest.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { currentCursors } from "../pipeline/sweeper/cursors.ts";
import { recover, SWEEP_INTERVAL_MS, sweep } from "../pipeline/sweeper/sweep.ts";
import { destinationsOf } from "./destinations.ts";
import { EmbeddedStore } from "./embedded-store.ts";
import { systemTimers, type Timers } from "./timers.ts";
import { Workers } from "./workers.ts";

export interface SystemOptions {
  directory: string;
  catalogue: Catalogue;
  secrets: Secrets;
  timeScale?: number;
  timers?: Timers;
  report?: (report: Report) => void;
  transports?: DeliveryContext["transports"];
  /** A stand-in for Stripe's API. */
  stripeApiUrl?: string | undefined;
}

export interface System {
  context: PipelineContext & DeliveryContext;
  /** Answers Stripe's webhooks and the API. */
  handle(request: ApiRequest): Promise<ApiResponse>;
  /** Resolves once all that is left waits for a timer. */
  idle(): Promise<void>;
  close(): Promise<void>;
}

const json = (status: number, body: object): ApiResponse => ({
  status,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

async function answer(context: PipelineContext, request: ApiRequest): Promise<ApiResponse> {
  if (request.path !== WEBHOOK_PATH || request.method !== "POST") return handleApi(context, request);
  const { status, body } = await ingest(
    context,
    request.body,
    request.headers["stripe-signature"] as string | undefined,
  );
  return json(status, body);
}

export async function startSystem(options: SystemOptions): Promise<System> {
  const { catalogue, secrets, timeScale = 1, timers = systemTimers, report = () => {} } = options;
  const store = await EmbeddedStore.open(options.directory);
  const workers = new Workers(() => context, store, timers);
  const http = createHttpTransport({ allowLoopback: true, clock: timers });
  const context: System["context"] = {
    settings: { mode: "test", catalogue, destinations: destinationsOf(catalogue), allowLoopback: true, timeScale },
    store,
    queue: workers,
    secrets,
    clock: timers,
    report,
    stripe: stripePort(secrets, options.stripeApiUrl),
    features: async () => features,
    transports: { http: http.send, ...options.transports },
  };

  function repeat(firstMs: number, everyMs: number, during: string, work: () => Promise<void>): void {
    workers.runAt(timers.now() + firstMs, during, () => work().finally(() => repeat(everyMs, everyMs, during, work)));
  }

  await enrolInitialKeys(context);
  await recover(context);
  repeat(SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS, "sweep", () => sweep(context));
  repeat(10 * MINUTE_MS, DAY_MS, "expiry", () => store.expire(timers.now() / SECOND_MS));

  return {
    context,
    async handle(request): Promise<ApiResponse> {
      if (request.method === "GET") return handleApi(context, request);
      try {
        // A laptop's clock can go back, and be put right again before any sweep has noticed.
        await currentCursors(context);
        const response = await answer(context, request);
        await store.durable();
        return response;
      } catch (error) {
        if (error instanceof UnavailableError) return json(503, { error: error.message });
        report(errorReport("a request", error));
        throw error;
      }
    },
    idle: () => workers.idle().then(() => store.durable()),
    async close(): Promise<void> {
      workers.stop();
      // The store closes first, so that an attempt which the shutdown cuts short does not count as one.
      await store.close();
      context.report = () => {};
      await http.close();
    },
  };
}
