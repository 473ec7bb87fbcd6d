// The context of every function but ingest. What it seldom needs is loaded late.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Context, Queue, Settings } from "../engine/ports.ts";
import { systemClock } from "../engine/system-clock.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { SETTINGS_FILE, type ShippedSettings } from "./environment.ts";
import { basicPorts } from "./runtime.ts";

function once<Value>(make: () => Promise<Value>): () => Promise<Value> {
  let made: Promise<Value> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

/** The construct sets neither of the two variables read here: they are for running the bundles locally. */
function readSettings(): Settings {
  const { LAMBDA_TASK_ROOT = ".", BILLHOOK_ALLOW_LOOPBACK, BILLHOOK_TIME_SCALE = "1" } = process.env;
  const shipped: ShippedSettings = JSON.parse(readFileSync(join(LAMBDA_TASK_ROOT, SETTINGS_FILE), "utf8"));
  return { ...shipped, allowLoopback: BILLHOOK_ALLOW_LOOPBACK === "true", timeScale: Number(BILLHOOK_TIME_SCALE) };
}

export function createContext(queueFor: (settings: Settings) => Queue): Context {
  const settings = readSettings();
  const vault = once(async () => (await import("./secrets-client.ts")).secretsManagerVault(systemClock));
  return { ...basicPorts(vault), settings, queue: queueFor(settings) };
}

/** Stripe's client is loaded only once there is a key and a use for it. */
export function withStripe(context: Context): PipelineContext {
  const { secrets } = context;
  const port = once(async () =>
    (await import("../engine/stripe-client.ts")).stripePort(secrets, process.env.BILLHOOK_STRIPE_API_URL),
  );
  return {
    ...context,
    stripe: async () => ((await secrets.stripeApiKey()) ? (await port())() : null),
    features: once(async () => (await import("../api/features.ts")).features),
  };
}
