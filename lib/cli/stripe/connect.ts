// `billhook stripe connect`. Stripe shows an endpoint's secret only once, so a run that is cut short between creating
// the endpoint and storing its secret leaves one that is of no use. The next run replaces it.

import Stripe from "stripe";
import { MANAGED } from "../../billing/common/managed.ts";
import type { ConnectionState, ConnectionUpdate } from "../../features/sync/connection.ts";
import type { Endpoint } from "../../features/sync/inspect.ts";
import { missingPermissions } from "../../features/sync/permissions.ts";
import { ENDPOINT_EVENT_TYPES, missingEventTypes } from "../../features/sync/requirements.ts";
import type { Api } from "../common/api-client.ts";
import { type ConnectionOptions, connect } from "../common/connection.ts";
import { indented, note, show } from "../common/output.ts";
import { ask, clientFor, explained, fromEnvironment, setupClient } from "./credentials.ts";
import { endpointsOf, needsEndpoint, type WebhookUrls, webhookUrlsOf } from "./endpoints.ts";
import { describeBlocked, permissionTable } from "./permissions.ts";

export interface ConnectOptions extends ConnectionOptions {
  webhookUrl?: string;
  manual?: boolean;
}

type EventTypes = Stripe.WebhookEndpointCreateParams["enabled_events"];

interface Run extends WebhookUrls {
  api: Api;
  state: ConnectionState;
  /** What this run has changed, as sentences. */
  changes: string[];
}

async function store(run: Run, update: ConnectionUpdate, change: string): Promise<void> {
  const { changed, connection } = await run.api("POST /v1/stripe/connection", update);
  run.state = connection;
  if (changed) run.changes.push(change);
}

/** Event types that someone added are kept. */
async function repair(stripe: Stripe, { webhookUrl: url, changes }: Run, endpoint: Endpoint): Promise<void> {
  const missing = missingEventTypes(endpoint.eventTypes);
  if (!missing.length && endpoint.isEnabled && endpoint.url === url) return;
  const enabled_events = [...endpoint.eventTypes, ...missing] as EventTypes;
  await stripe.webhookEndpoints.update(endpoint.id, { url, enabled_events, disabled: false });
  changes.push(`Brought the endpoint ${endpoint.id} up to date. Run "billhook reconcile" for what it did not send.`);
}

async function create(stripe: Stripe, run: Run, leftovers: Endpoint[]): Promise<void> {
  const { id, secret, created } = await stripe.webhookEndpoints.create({
    url: run.webhookUrl,
    enabled_events: [...ENDPOINT_EVENT_TYPES] as EventTypes,
    api_version: Stripe.API_VERSION,
    description: "billhook",
    metadata: MANAGED,
  });
  const sendingSince = Math.min(created, ...leftovers.map((endpoint) => endpoint.created));
  const update = { signingSecrets: [secret as string], endpointId: id, sendingSince };
  await store(run, update, `Created the endpoint ${id}, and stored its signing secret.`);
}

async function ensureEndpoint(stripe: Stripe, run: Run, mayMove: boolean): Promise<void> {
  const { state, changes } = run;
  const endpoints = await endpointsOf(stripe, run, state);
  const current = endpoints.find(({ id }) => id === state.endpointId);
  const leftovers = endpoints.filter((endpoint) => endpoint.isManaged && endpoint !== current);
  const kept = current ?? endpoints.find(({ isManaged }) => !isManaged);
  if (kept && !state.signingSecrets) {
    throw new Error(
      `The endpoint ${kept.id} already sends here, and only Stripe's Dashboard shows its secret.\nStore that with "billhook stripe connect --manual", or delete the endpoint and run this again.`,
    );
  }
  if (kept && !mayMove && kept.url !== run.gatewayWebhookUrl) run.webhookUrl = kept.url;
  if (kept) await repair(stripe, run, kept);
  else await create(stripe, run, leftovers);
  for (const leftover of leftovers) {
    await stripe.webhookEndpoints.del(leftover.id);
    changes.push(`Deleted the endpoint ${leftover.id}, whose signing secret was not stored.`);
  }
}

async function storeDashboardSecret(run: Run): Promise<void> {
  let given = fromEnvironment("STRIPE_WEBHOOK_SECRET");
  if (!given) {
    note(
      `In Stripe's Dashboard, add a webhook endpoint for your own account, with snapshot payloads, at ${run.webhookUrl}`,
      "Select these events:",
      ...indented(ENDPOINT_EVENT_TYPES),
    );
    given = await ask(`Its signing secret${run.state.signingSecrets ? " (Enter keeps the stored one)" : ""}`);
  }
  // For an endpoint that `connect` created, a new secret is that endpoint's own after a roll.
  const endpointId = run.state.endpointId ?? undefined;
  const signingSecrets = given?.match(/[^\s,]+/g);
  if (signingSecrets) return store(run, { signingSecrets, endpointId }, "Stored the signing secret.");
  if (!run.state.signingSecrets)
    throw new Error("Set STRIPE_WEBHOOK_SECRET to its signing secret, and run this again.");
}

async function offeredKey({ state }: Run): Promise<string | undefined> {
  const given = fromEnvironment("STRIPE_RESTRICTED_KEY");
  if (given || state.apiKeyEnding) return given;
  note(
    "These features need a restricted API key. Create one in Stripe's Dashboard with the permissions of those that you",
    "want, and give it here or as STRIPE_RESTRICTED_KEY. Write includes Read.",
    ...permissionTable(),
  );
  return ask("The restricted key (Enter goes without)");
}

function noteBlocked({ state }: Run, missing: readonly string[]): void {
  const blocked = indented(describeBlocked(missing, state.billsOverage));
  if (blocked.length) note("These features will not work until the restricted key has these permissions:", ...blocked);
}

/** A key that was made for an earlier release lacks what newer features need. */
async function checkStoredKey(run: Run): Promise<void> {
  const { missingPermissions } = await run.api("GET /v1/stripe/account", { webhookUrl: run.webhookUrl });
  noteBlocked(run, missingPermissions);
}

async function storeRestrictedKey(run: Run, apiKey: string): Promise<void> {
  const { webhookUrl, state } = run;
  const stripe = clientFor(apiKey, "The restricted key", state.mode);
  if (!apiKey.startsWith("rk_")) {
    throw new Error("That is a secret key, which may do anything, so it was not stored. Give a restricted key (rk_…).");
  }
  const missing = await missingPermissions(stripe).catch(explained("the restricted key"));
  noteBlocked(run, missing);
  // A key of another account would have the catch-up bring in that account's events.
  if (needsEndpoint(state, webhookUrl) && !missing.includes("Webhook Endpoints Read")) {
    const seen = await endpointsOf(stripe, run, state).catch(explained("the restricted key"));
    if (!seen.length) {
      throw new Error(
        `The restricted key sees no endpoint at ${webhookUrl}, so it was not stored.\nIt may be of another Stripe account. If the endpoint has another URL, give that with --webhook-url.`,
      );
    }
  }
  await store(run, { apiKey }, `Stored the restricted key that ends in ${apiKey.slice(-4)}.`);
}

export async function connectStripe(options: ConnectOptions): Promise<void> {
  const deployment = await connect(options);
  const { api } = deployment;
  const state = await api("GET /v1/stripe/connection", {});
  const run: Run = { api, state, ...webhookUrlsOf(deployment, options), changes: [] };
  try {
    if (options.manual) {
      await storeDashboardSecret(run);
    } else {
      const stripe = await setupClient(state.mode);
      await ensureEndpoint(stripe, run, options.webhookUrl !== undefined).catch(explained("the API key"));
    }
    const apiKey = await offeredKey(run);
    if (apiKey) await storeRestrictedKey(run, apiKey);
    else if (run.state.apiKeyEnding) await checkStoredKey(run);
  } catch (error) {
    note(...run.changes);
    throw error;
  }
  const { webhookUrl, changes } = run;
  show(options, { ...run.state, webhookUrl, changes }, () => [
    ...(changes.length ? changes : ["Nothing had to change."]),
    `Stripe's ${state.mode} events go to ${webhookUrl}. "billhook doctor" checks the whole chain.`,
  ]);
}
