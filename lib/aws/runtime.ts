// The ports that every function has, made from its environment.

import { errorReport } from "../engine/error-report.ts";
import { systemClock as clock } from "../engine/system-clock.ts";
import type { IngestContext } from "../pipeline/ingest/ingest.ts";
import { dynamoClient } from "./dynamo-client.ts";
import { DynamoStore } from "./dynamo-store.ts";
import { variable } from "./environment.ts";
import { secretsManagerVault } from "./secrets-client.ts";
import { storedSecrets } from "./stored-secrets.ts";
import { createTelemetry } from "./telemetry.ts";

// `console.log` would wrap each line in Lambda's own JSON, where CloudWatch finds no metrics.
const telemetry = createTelemetry(variable("BILLHOOK_DEPLOYMENT"), clock, (line) => process.stdout.write(line));

const store = new DynamoStore(dynamoClient(process.env), variable("BILLHOOK_TABLE"), clock);

const secrets = storedSecrets({
  vault: secretsManagerVault(clock, process.env),
  store,
  clock,
  stripeSecretId: () => variable("BILLHOOK_STRIPE_SECRET"),
  serverKeySecretId: () => variable("BILLHOOK_SERVER_KEY_SECRET"),
});

export const basicPorts: IngestContext = { store, secrets, clock, report: telemetry.report };

/** Makes a handler that counts its own failure and ends by writing its metrics. */
export function reporting<Event, Result>(
  during: string,
  handle: (event: Event) => Promise<Result>,
): (event: Event) => Promise<Result> {
  return async (event) => {
    try {
      return await handle(event);
    } catch (error) {
      telemetry.report(errorReport(during, error));
      throw error;
    } finally {
      telemetry.flush();
    }
  };
}
