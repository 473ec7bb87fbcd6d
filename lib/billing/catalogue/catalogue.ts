// A validated config with its defaults filled in, and the rules that match Stripe's prices to it.

import { digest } from "../common/digest.ts";
import type { EventFilter } from "../wire/wire.ts";
import type { CheckoutConfig, DestinationConfig, EntitlementDefinition, Notices, Product } from "./config.ts";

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
  checkout: Omit<CheckoutConfig, "allowedRedirectHosts">;
  billsOverage: boolean;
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

const PUSHED_PREFIX = "billhook_";

/** The id that `billhook push` gives a product in Stripe, where an id takes few characters. */
export const pushedProductId = (key: string): string =>
  PUSHED_PREFIX + (/^[\w-]{1,100}$/.test(key) ? key : digest(key, 24));

/** The lookup key of a product's second price. Its first has the product's key. */
export const yearlyLookupKey = (key: string): string => `${key}:year`;

/** An invoice's line names only the ids of its price and product, so the id has to be enough. */
function findPushed({ products }: Catalogue, stripeProductId: string | null): Product | undefined {
  if (!stripeProductId?.startsWith(PUSHED_PREFIX)) return undefined;
  return products.find(({ key }) => pushedProductId(key) === stripeProductId);
}

export function matchPrice(catalogue: Catalogue, price: Price): Product | undefined {
  const listing = (list: "prices" | "lookupKeys" | "products", value: string | null): Product | undefined =>
    value === null ? undefined : catalogue.products.find((product) => product.stripe?.[list]?.includes(value));
  return (
    listing("prices", price.id) ??
    listing("lookupKeys", price.lookupKey) ??
    findProduct(catalogue, price.lookupKey) ??
    listing("products", price.product) ??
    findProduct(catalogue, price.productKey) ??
    findPushed(catalogue, price.product)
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
