// What `billhook stripe connect` stores, and since when Stripe's events have been billhook's to handle.
import { isDeepStrictEqual } from "node:util";
import { digest } from "../../billing/common/digest.ts";
import { isoFromMs, SECOND_MS } from "../../billing/common/time.ts";
import type { Context, Mode } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { deployment } from "../../pipeline/deployment/deployment.ts";
import { modeOfApiKey } from "./requirements.ts";

interface Connection {
  /**
   * When the first signing secret came: 0 for a deployment that was born with one, and null until it is looked at. Once
   * it is a time it never moves, so a later gap is caught up on.
   */
  connectedAt: number | "not yet" | null;
  /** Digests of the signing secrets that `connect` stored. It leaves any others alone. */
  digests: string[];
  /** Stripe shows an endpoint's secret only once, so this is how `connect` knows that it has it. */
  endpoint: { id: string; digest: string } | null;
}

const connection: Singleton<Connection> = singleton("stripe", { connectedAt: null, digests: [], endpoint: null });

const DIGESTS_KEPT = 50;
/** The API key that is asked for next comes from the same read. */
const LATEST = { fresh: true, consistent: true };

const digestOf = (secret: string): string => digest(secret, 32);

/** `connectedAt`, once it has been seen whether there is a signing secret at the time `at`. */
function afterLooking(known: Connection["connectedAt"], hasSecret: boolean, at: number): Connection["connectedAt"] {
  if (typeof known === "number") return known;
  if (!hasSecret) return "not yet";
  return known === null ? 0 : at;
}

export interface ConnectionState {
  mode: Mode;
  signingSecrets: number;
  /** The endpoint that `connect` created, while its secret is stored. */
  endpointId: string | null;
  /** The last four characters of the stored API key, as Stripe's Dashboard shows them. */
  apiKeyEnding: string | null;
  billsOverage: boolean;
  /** The deployment's time. */
  now: string;
}

export interface ConnectionUpdate {
  /** They replace those that were stored this way before. */
  signingSecrets?: string[] | undefined;
  /** The endpoint of the first signing secret. */
  endpointId?: string | undefined;
  /** Stripe's time, in seconds, from which it has been sending events here. */
  sendingSince?: number | undefined;
  apiKey?: string | null | undefined;
}

export async function connectionState({ store, secrets, settings, clock }: Context): Promise<ConnectionState> {
  const { endpoint } = await readSingleton(store, connection);
  const stored = await secrets.stripeWebhookSecrets(LATEST);
  return {
    mode: settings.mode,
    signingSecrets: stored.length,
    endpointId: endpoint && stored.map(digestOf).includes(endpoint.digest) ? endpoint.id : null,
    apiKeyEnding: (await secrets.stripeApiKey())?.slice(-4) ?? null,
    billsOverage: settings.catalogue.billsOverage,
    now: isoFromMs(clock.now()),
  };
}

/** The table is written first, so that a secret is never stored without being known as one to replace. */
async function replacedSecrets(
  context: Context,
  current: readonly string[],
  update: ConnectionUpdate,
): Promise<string[]> {
  const given = update.signingSecrets ?? [];
  const now = context.clock.now();
  const startedAt = Math.min(now, (update.sendingSince ?? now) * SECOND_MS);
  const [first] = given;
  const { digests } = await updateSingleton(context, connection, (known) => {
    const beforeUpdate = afterLooking(known.connectedAt, current.length > 0, now);
    return {
      connectedAt: afterLooking(beforeUpdate, given.length > 0, startedAt),
      digests: [...new Set([...given.map(digestOf), ...known.digests])].slice(0, DIGESTS_KEPT),
      endpoint: first && update.endpointId ? { id: update.endpointId, digest: digestOf(first) } : known.endpoint,
    };
  });
  return [...current.filter((secret) => !digests.includes(digestOf(secret))), ...new Set(given)];
}

/** Says whether anything had to change. */
export async function updateConnection(context: Context, update: ConnectionUpdate): Promise<boolean> {
  const { signingSecrets, apiKey } = update;
  const { secrets } = context;
  const { mode } = context.settings;
  if (typeof apiKey === "string" && modeOfApiKey(apiKey) !== mode) {
    throw new RefusedError("invalid", `apiKey: this deployment is in ${mode} mode, and needs a key like rk_${mode}_…`);
  }
  const current = await secrets.stripeWebhookSecrets(LATEST);
  const webhookSecrets = signingSecrets ? await replacedSecrets(context, current, update) : current;
  const changes = {
    ...(!isDeepStrictEqual(webhookSecrets, current) && { webhookSecrets }),
    ...(apiKey !== undefined && apiKey !== (await secrets.stripeApiKey()) && { apiKey }),
  };
  if (!Object.keys(changes).length) return false;
  await secrets.storeStripeSecrets(changes);
  return true;
}

/**
 * Stripe's time, in seconds, from which its events are billhook's to act on; null until it is connected. To treat
 * earlier ones as missed would welcome people twice and grant old credit packs. Each sweep asks, which is how a secret
 * that is stored by hand is noticed.
 */
export async function responsibleSince(context: Context): Promise<number | null> {
  const now = context.clock.now();
  const hasSecret = (await context.secrets.stripeWebhookSecrets()).length > 0;
  const { connectedAt } = await updateSingleton(context, connection, (known) => ({
    ...known,
    connectedAt: afterLooking(known.connectedAt, hasSecret, now),
  }));
  if (typeof connectedAt !== "number") return null;
  const installedAt = (await readSingleton(context.store, deployment))?.installedAt ?? now;
  return Math.floor(Math.max(installedAt, connectedAt) / SECOND_MS);
}
