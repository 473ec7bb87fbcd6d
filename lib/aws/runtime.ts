// The ports that every function has, made from its environment.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { IngestContext } from "../pipeline/ingest.ts";
import type { Context, Queue, Settings, StripeContext } from "../pipeline/ports.ts";
import { systemClock as clock } from "../pipeline/system-clock.ts";
import { CLIENT_OPTIONS } from "./calls.ts";
import { DynamoStore } from "./dynamo-store.ts";
import { SETTINGS_FILE, type ShippedSettings, variable } from "./environment.ts";
import { storedSecrets } from "./stored-secrets.ts";
import { createTelemetry } from "./telemetry.ts";

function once<Value>(make: () => Promise<Value>): () => Promise<Value> {
  let made: Promise<Value> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

// `console.log` would wrap each line in Lambda's own JSON, where CloudWatch finds no metrics.
const telemetry = createTelemetry(variable("BILLHOOK_DEPLOYMENT"), clock, (line) => process.stdout.write(line));

export const basicPorts: IngestContext = {
  store: new DynamoStore(new DynamoDBClient(CLIENT_OPTIONS), variable("BILLHOOK_TABLE"), clock),
  secrets: storedSecrets({
    vault: once(async () => (await import("./secrets-client.ts")).secretsManagerVault(clock)),
    clock,
    stripeSecretId: () => variable("BILLHOOK_STRIPE_SECRET"),
    serverKeySecretId: () => variable("BILLHOOK_SERVER_KEY_SECRET"),
  }),
  clock,
  report: telemetry.report,
};

/** The construct sets neither of the two variables read here: they are for running the bundles locally. */
function readSettings(): Settings {
  const { LAMBDA_TASK_ROOT = ".", BILLHOOK_ALLOW_LOOPBACK, BILLHOOK_TIME_SCALE = "1" } = process.env;
  const shipped: ShippedSettings = JSON.parse(readFileSync(join(LAMBDA_TASK_ROOT, SETTINGS_FILE), "utf8"));
  return { ...shipped, allowLoopback: BILLHOOK_ALLOW_LOOPBACK === "true", timeScale: Number(BILLHOOK_TIME_SCALE) };
}

export function createContext(queueFor: (settings: Settings) => Queue): Context {
  const settings = readSettings();
  return { ...basicPorts, settings, queue: queueFor(settings) };
}

/** Stripe's client is loaded only once there is a key and a use for it. */
export function withStripe(context: Context): StripeContext {
  const { secrets } = context;
  const port = once(async () =>
    (await import("../pipeline/stripe-client.ts")).stripePort(secrets, process.env.BILLHOOK_STRIPE_API_URL),
  );
  return { ...context, stripe: async () => ((await secrets.stripeApiKey()) ? (await port())() : null) };
}

/** Makes a handler that counts its own failure and ends by writing its metrics. */
export function reporting<Event, Result>(
  during: string,
  handle: (event: Event) => Promise<Result>,
): (event: Event) => Promise<Result> {
  return async (event) => {
    try {
      return await handle(event);
    } catch (error) {
      telemetry.report({ what: "error", during, error: String(error) });
      throw error;
    } finally {
      telemetry.flush();
    }
  };
}
