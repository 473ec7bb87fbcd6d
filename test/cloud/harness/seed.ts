// Gives a fresh deployment the secrets that `billhook dev` takes from its environment.

import type { Context } from "../../../lib/engine/ports.ts";
import { updateSingleton } from "../../../lib/engine/singletons.ts";
import type { Store } from "../../../lib/engine/store/store.ts";
import { systemClock as clock } from "../../../lib/engine/system-clock.ts";
import { apiKeys, enrolInitialKeys } from "../../../lib/features/keys/api-keys.ts";
import type { SecretValues } from "../../../lib/local/dev-secrets.ts";
import type { Template } from "./template.ts";
import { rpc, type Wire } from "./wire.ts";

/** A deployment is born with no client key, so this one is stored as if it had been created through the API. */
async function addClientKey(store: Store, key: string): Promise<void> {
  const context = { store, clock, secrets: { initialKeys: async () => [key] } } as unknown as Context;
  await enrolInitialKeys(context);
  await updateSingleton(context, apiKeys, (keys) =>
    keys.map((each) => (each.kind === "client" && !each.revokedAt ? { ...each, initial: false } : each)),
  );
}

export async function seed(
  template: Template,
  wire: Wire,
  store: Store,
  secrets: Partial<SecretValues>,
): Promise<void> {
  const { webhookSecrets, stripeApiKey, serverKey, clientKey } = secrets;
  const put = (output: string, value: object) =>
    wire.ask(
      rpc("secretsmanager", "PutSecretValue", {
        SecretId: template.output(output),
        SecretString: JSON.stringify(value),
      }),
    );
  if (webhookSecrets || stripeApiKey) {
    await put("StripeSecretArn", { STRIPE_WEBHOOK_SECRET: webhookSecrets?.join(), STRIPE_API_KEY: stripeApiKey });
  }
  if (serverKey) await put("ServerKeySecretArn", { prefix: "", random: serverKey });
  if (clientKey) await addClientKey(store, clientKey);
}
