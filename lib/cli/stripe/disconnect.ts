// `billhook stripe disconnect`. The endpoint goes before its secret, so that Stripe is never left retrying.
import type { ConnectionState } from "../../features/sync/connection.ts";
import { connect } from "../common/connection.ts";
import { confirm, note, show } from "../common/output.ts";
import type { ConnectOptions } from "./connect.ts";
import { explained, setupClient } from "./credentials.ts";
import { endpointsOf, type WebhookUrls, webhookUrlsOf } from "./endpoints.ts";

async function deleteEndpoints(state: ConnectionState, urls: WebhookUrls): Promise<string[]> {
  const { mode, endpointId } = state;
  const stripe = await setupClient(mode);
  const endpoints = await endpointsOf(stripe, urls, state);
  if (endpointId && !endpoints.some(({ id }) => id === endpointId)) {
    throw new Error(
      `The endpoint ${endpointId} is not in this key's Stripe account. If it is already deleted, add --manual.`,
    );
  }
  const deleted: string[] = [];
  for (const { id, isManaged } of endpoints) {
    if (isManaged) deleted.push((await stripe.webhookEndpoints.del(id)).id);
    else note(`The endpoint ${id} was not created by billhook, and is left for you to delete in Stripe's Dashboard.`);
  }
  return deleted;
}

export async function disconnectStripe(options: ConnectOptions & { yes?: boolean }): Promise<void> {
  const deployment = await connect(options);
  const { api, url } = deployment;
  const before = await api("GET /v1/stripe/connection", {});
  await confirm(options, `Stop Stripe's ${before.mode} events from reaching ${url}? What it has stored stays.`);
  const urls = webhookUrlsOf(deployment, options);
  const deleted = options.manual ? [] : await deleteEndpoints(before, urls).catch(explained("the API key"));
  const removal = { signingSecrets: [], apiKey: null };
  const { changed, connection } = await api("POST /v1/stripe/connection", removal);
  const changes = [
    ...deleted.map((id) => `Deleted the endpoint ${id}.`),
    ...(changed ? ["Removed the API key and the signing secrets that connect stored."] : []),
  ];
  show(options, { ...connection, changes }, () => [
    ...(changes.length ? changes : ["Nothing had to change."]),
    ...(options.manual ? [`Delete any endpoint at ${urls.webhookUrl} in Stripe's Dashboard.`] : []),
    ...(before.apiKeyEnding ? [`The key that ends in ${before.apiKeyEnding} works until you expire it there.`] : []),
  ]);
}
