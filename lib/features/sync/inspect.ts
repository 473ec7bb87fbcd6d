// What a Stripe API key can see of the account, for `doctor` and `stripe connect`.

import type Stripe from "stripe";
import { type Catalogue, matchPrice } from "../../billing/catalogue/catalogue.ts";
import { recallMatch } from "../../billing/catalogue/price-memory.ts";
import { own } from "../../billing/common/collections.ts";
import { isManaged } from "../../billing/common/managed.ts";
import type { Context } from "../../engine/ports.ts";
import { readRecords } from "../../engine/store/tables.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import { prices } from "../../pipeline/records/records.ts";
import { connectionState } from "./connection.ts";
import { missingPermissions } from "./permissions.ts";

export interface Endpoint {
  id: string;
  url: string;
  isEnabled: boolean;
  eventTypes: string[];
  apiVersion: string | null;
  created: number;
  /** `connect` created it. */
  isManaged: boolean;
}

export interface AccountReport {
  /** Why nothing could be seen. */
  error: string | null;
  missingPermissions: string[];
  /** Null when the key may not read them. */
  endpoints: Endpoint[] | null;
  unlistedPrices: string[];
}

const MAX_PRICES = 1000;

/** Stripe allows an account 16. Other services' URLs can hold secrets, so only those at `urls` are given. */
export async function endpointsAt(stripe: Stripe, urls: string[], orId: string | null): Promise<Endpoint[]> {
  const all = await stripe.webhookEndpoints.list({ limit: 100 }).autoPagingToArray({ limit: 1000 });
  return all
    .filter((endpoint) => urls.includes(endpoint.url) || endpoint.id === orId)
    .map((endpoint) => ({
      id: endpoint.id,
      url: endpoint.url,
      isEnabled: endpoint.status === "enabled",
      eventTypes: endpoint.enabled_events,
      apiVersion: endpoint.api_version,
      created: endpoint.created,
      isManaged: isManaged(endpoint),
    }));
}

const isListed = (catalogue: Catalogue, { id, lookup_key, product, metadata }: Stripe.Price): boolean =>
  matchPrice(catalogue, {
    id,
    lookupKey: lookup_key,
    product: product as string,
    productKey: own(metadata, "productKey") ?? null,
  }) !== undefined;

/** The active recurring prices that would grant nothing to whoever subscribed to them. */
async function unlistedPrices({ store, settings: { catalogue } }: Context, stripe: Stripe): Promise<string[]> {
  const active = stripe.prices.list({ active: true, type: "recurring", limit: 100 });
  const ids = (await active.autoPagingToArray({ limit: MAX_PRICES }))
    .filter((price) => !isListed(catalogue, price))
    .map(({ id }) => id);
  const records = await readRecords(store, prices, ids);
  return ids.filter((_, n) => records[n] && !recallMatch(records[n].memory, catalogue));
}

export async function inspectAccount(context: Context, stripe: Stripe, webhookUrls: string[]): Promise<AccountReport> {
  const { endpointId } = await connectionState(context);
  try {
    const missing = await missingPermissions(stripe);
    const [endpoints, unlisted] = await Promise.all([
      missing.includes("Webhook Endpoints Read") ? null : endpointsAt(stripe, webhookUrls, endpointId),
      missing.includes("Prices Read") ? [] : unlistedPrices(context, stripe),
    ]);
    return { error: null, missingPermissions: missing, endpoints, unlistedPrices: unlisted };
  } catch (error) {
    const { cause, summary } = stripeFailure(error);
    const reason = cause === "bad_key" ? "Stripe does not accept the stored API key" : summary;
    return { error: reason, missingPermissions: [], endpoints: null, unlistedPrices: [] };
  }
}
