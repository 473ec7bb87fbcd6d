// A validated config with its defaults filled in, and the rules that match Stripe's prices to it.
import type { DestinationConfig, EntitlementDefinition, Notices, Product } from "./config.ts";
import type { EventFilter } from "../wire/wire.ts";

export const UNKNOWN_PRODUCT = "unknown";

export interface Identity {
  metadataKeys: readonly string[];
  clientReferenceId: boolean;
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

/** The product among `keys` that comes first in the catalogue. */
export function leadingProductKey(catalogue: Catalogue, keys: readonly (string | null)[]): string {
  return catalogue.products.find((product) => keys.includes(product.key))?.key ?? UNKNOWN_PRODUCT;
}
