// A validated config with its defaults filled in, and the rules that match Stripe's prices to it.

import type { EventFilter } from "../wire/wire.ts";
import type { DestinationConfig, EntitlementDefinition, Notices, Product } from "./config.ts";

export const UNKNOWN_PRODUCT = "unknown";

export interface Identity {
  metadataKeys: readonly string[];
  clientReferenceId: boolean;
}

export interface AccessRules {
  graceDays: number;
  whilePaused: boolean;
}

export interface DeclaredReceiver {
  key: string;
  url: string;
  events: EventFilter;
  description?: string;
  integration?: string;
}

/** One spelling for each URL, so that it is one receiver however it was written. */
export const receiverUrl = (text: string): string => new URL(text).href.replace(/#.*/, "");

/** Plain JSON, so that it can be shipped beside a Lambda bundle. */
export interface Catalogue {
  /** Changes whenever stored state may have to be derived again. */
  revision: string;
  entitlements: Readonly<Record<string, EntitlementDefinition>>;
  products: readonly Product[];
  defaultProduct: string | null;
  identity: Identity;
  access: AccessRules;
  receivers: readonly DeclaredReceiver[];
  destinations: Readonly<Record<string, DestinationConfig>>;
  devTunnel: boolean;
  retrySeconds: readonly number[];
  autoReplay: boolean;
  allowedRedirectHosts: readonly string[] | null;
  notices: Notices | null;
}

/** What a Stripe price says about its product. */
export interface Price {
  id: string;
  lookupKey: string | null;
  product: string | null;
  productKey: string | null;
}

export function findProduct(catalogue: Catalogue, key: string | null | undefined): Product | undefined {
  return catalogue.products.find((product) => product.key === key);
}

export function matchPrice(catalogue: Catalogue, price: Price): Product | undefined {
  const listing = (list: "prices" | "lookupKeys" | "products", value: string | null): Product | undefined =>
    value === null ? undefined : catalogue.products.find((product) => product.stripe?.[list]?.includes(value));
  return (
    listing("prices", price.id) ??
    listing("lookupKeys", price.lookupKey) ??
    findProduct(catalogue, price.lookupKey) ??
    listing("products", price.product) ??
    findProduct(catalogue, price.productKey)
  );
}

/** Where a product stands among a customer's: plans in the catalogue's order, then add-ons, then what is unknown. */
export function rankOfProduct({ products }: Catalogue, key: string | null): number {
  const place = products.findIndex((product) => product.key === key);
  if (place === -1) return 2 * products.length;
  return products[place]?.addOn ? products.length + place : place;
}

/** The product that stands for a subscription with these products. */
export function leadingProductKey(catalogue: Catalogue, keys: readonly (string | null)[]): string {
  const [leading] = keys.toSorted((a, b) => rankOfProduct(catalogue, a) - rankOfProduct(catalogue, b));
  return findProduct(catalogue, leading)?.key ?? UNKNOWN_PRODUCT;
}
