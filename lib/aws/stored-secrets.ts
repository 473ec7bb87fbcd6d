// The secrets port, on a Stripe secret that the CLI or an operator writes and a server key that the stack generates.
import { MINUTE_MS, SECOND_MS } from "../billing/common/time.ts";
import type { Clock, Secrets } from "../engine/ports.ts";
import { UnavailableError } from "../engine/store/errors.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import { checkFormat } from "./format.ts";
import type { Vault } from "./secrets-client.ts";
import { serverKeyOfSecret } from "./stack-outputs.ts";

const CACHE_MS = MINUTE_MS;
/** Anyone can post a bad signature, so even a fresh read is made no more often than this. */
const FRESH_MS = 3 * SECOND_MS;

/** Text only, which is what the AWS console's key/value editor writes. */
interface StripeSecret {
  format?: string;
  /** Comma-separated. */
  STRIPE_WEBHOOK_SECRET?: string;
  STRIPE_API_KEY?: string;
}

export interface StoredSecretsOptions {
  vault: () => Promise<Vault>;
  clock: Clock;
  stripeSecretId: () => string;
  serverKeySecretId: () => string;
}

/** A parser's error would quote the secret. */
function parsed<Value>(parse: () => Value, problem: string): Value {
  try {
    return parse();
  } catch {
    throw new UnavailableError(problem);
  }
}

/** Text that is not JSON is the signing secret alone, pasted as it is. */
function parseStripeSecret(text: string): StripeSecret {
  if (!text.trim().startsWith("{")) return { STRIPE_WEBHOOK_SECRET: text };
  const secret = parsed<StripeSecret>(() => JSON.parse(text), "The Stripe secret starts with { but is not JSON");
  checkFormat("The Stripe secret", Number(secret.format));
  if ([secret.STRIPE_WEBHOOK_SECRET, secret.STRIPE_API_KEY].some((value) => typeof (value ?? "") !== "string")) {
    throw new UnavailableError("In the Stripe secret, STRIPE_WEBHOOK_SECRET and STRIPE_API_KEY must be text");
  }
  return secret;
}

export function storedSecrets({ vault, clock, stripeSecretId, serverKeySecretId }: StoredSecretsOptions): Secrets {
  const cache = new Map<string, { text: Promise<string>; at: number }>();

  function read(id: string, maxAgeMs: number): Promise<string> {
    const known = cache.get(id);
    if (known && clock.now() - known.at < maxAgeMs) return known.text;
    const text = vault().then((opened) => opened.read(id));
    cache.set(id, { text, at: clock.now() });
    text.catch(() => cache.delete(id));
    return text;
  }

  const stripe = async (maxAgeMs: number): Promise<StripeSecret> =>
    parseStripeSecret(await read(stripeSecretId(), maxAgeMs));

  return {
    stripeWebhookSecrets: async (options) =>
      (await stripe(options?.fresh ? FRESH_MS : CACHE_MS)).STRIPE_WEBHOOK_SECRET?.match(/[^\s,]+/g) ?? [],
    stripeApiKey: async () => (await stripe(CACHE_MS)).STRIPE_API_KEY?.trim() || null,
    async storeStripeSecrets({ webhookSecrets, apiKey }): Promise<void> {
      const text = JSON.stringify({
        ...(await stripe(0)),
        format: String(FORMAT_VERSION),
        ...(webhookSecrets && { STRIPE_WEBHOOK_SECRET: webhookSecrets.join(",") }),
        ...(apiKey !== undefined && { STRIPE_API_KEY: apiKey ?? "" }),
      } satisfies StripeSecret);
      await (await vault()).write(stripeSecretId(), text);
      cache.set(stripeSecretId(), { text: Promise.resolve(text), at: clock.now() });
    },
    async initialKeys(): Promise<readonly string[]> {
      const text = await read(serverKeySecretId(), CACHE_MS);
      return text ? [parsed(() => serverKeyOfSecret(text), "The server key's secret is not JSON")] : [];
    },
  };
}
