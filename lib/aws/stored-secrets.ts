// The secrets port, on a Stripe secret that the CLI or an operator writes and a server key that the stack generates.
import { MINUTE_MS, SECOND_MS } from "../billing/common/time.ts";
import type { Clock, Secrets } from "../engine/ports.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../engine/singletons.ts";
import { UnavailableError } from "../engine/store/errors.ts";
import type { Store } from "../engine/store/store.ts";
import { checkFormat } from "./format.ts";
import type { SecretVersion, Vault } from "./secrets-client.ts";
import { serverKeyOfSecret } from "./stack-outputs.ts";

/** Its shape has not changed since format 1, so functions that a deploy has yet to replace can read it. */
const SECRET_FORMAT = "1";
const CACHE_MS = MINUTE_MS;
/** Anyone can post a bad signature, so even a fresh read is made no more often than this. */
const FRESH_MS = 3 * SECOND_MS;
const STALE_READ_PAUSES_MS = [100, 300, 1000, 2000, 4000];
/** After this, a version that was replaced is taken as one that an operator has gone back to. */
const REPLACED_FOR_MS = 10 * MINUTE_MS;

/** Secrets Manager is eventually consistent and the table is not, so the table says which versions are out of date. */
const replacedVersions: Singleton<{ versionId: string; at: number }[]> = singleton("replaced-secrets", []);

/** Text only, which is what the AWS console's key/value editor writes. */
interface StripeSecret {
  format?: string;
  /** Comma-separated. */
  STRIPE_WEBHOOK_SECRET?: string;
  STRIPE_API_KEY?: string;
}

export interface StoredSecretsOptions {
  vault: Vault;
  store: Store;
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

export function storedSecrets({
  vault,
  store,
  clock,
  stripeSecretId,
  serverKeySecretId,
}: StoredSecretsOptions): Secrets {
  const cache = new Map<string, { text: Promise<string>; at: number }>();

  function read(id: string, maxAgeMs: number): Promise<string> {
    const known = cache.get(id);
    if (known && clock.now() - known.at < maxAgeMs) return known.text;
    const text = vault.read(id).then((version) => version.text);
    cache.set(id, { text, at: clock.now() });
    text.catch(() => cache.delete(id));
    return text;
  }

  const stripe = async (maxAgeMs: number): Promise<StripeSecret> =>
    parseStripeSecret(await read(stripeSecretId(), maxAgeMs));

  const remember = (text: string): unknown =>
    cache.set(stripeSecretId(), { text: Promise.resolve(text), at: clock.now() });

  const isRecent = ({ at }: { at: number }): boolean => clock.now() - at < REPLACED_FOR_MS;

  /** The Stripe secret, in a version that no write of billhook's has replaced. */
  async function readLatest(): Promise<SecretVersion> {
    const replaced = (await readSingleton(store, replacedVersions)).filter(isRecent);
    for (const pauseMs of STALE_READ_PAUSES_MS) {
      const version = await vault.read(stripeSecretId());
      if (!replaced.some(({ versionId }) => versionId === version.versionId)) return version;
      await clock.sleep(pauseMs);
    }
    throw new UnavailableError("Secrets Manager does not show the last change to the Stripe secret yet");
  }

  return {
    async stripeWebhookSecrets(options): Promise<readonly string[]> {
      if (options?.consistent) remember((await readLatest()).text);
      const secret = await stripe(options?.fresh ? FRESH_MS : CACHE_MS);
      return secret.STRIPE_WEBHOOK_SECRET?.match(/[^\s,]+/g) ?? [];
    },
    stripeApiKey: async () => (await stripe(CACHE_MS)).STRIPE_API_KEY?.trim() || null,
    async storeStripeSecrets({ webhookSecrets, apiKey }): Promise<void> {
      const { text: current, versionId } = await readLatest();
      const text = JSON.stringify({
        ...parseStripeSecret(current),
        format: SECRET_FORMAT,
        ...(webhookSecrets && { STRIPE_WEBHOOK_SECRET: webhookSecrets.join(",") }),
        ...(apiKey !== undefined && { STRIPE_API_KEY: apiKey ?? "" }),
      } satisfies StripeSecret);
      await vault.write(stripeSecretId(), text);
      remember(text);
      const replaced = { versionId, at: clock.now() };
      await updateSingleton({ store, clock }, replacedVersions, (known) => [...known.filter(isRecent), replaced]);
    },
    async initialKeys(): Promise<readonly string[]> {
      const text = await read(serverKeySecretId(), CACHE_MS);
      return text ? [parsed(() => serverKeyOfSecret(text), "The server key's secret is not JSON")] : [];
    },
  };
}
