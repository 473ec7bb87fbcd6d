// What a Checkout Session bought. Stripe's events do not list it, so it is worked out from what they do carry.
import { type Catalogue, findProduct, matchPrice, type Price } from "../catalogue/catalogue.ts";
import type { Product } from "../catalogue/config.ts";
import { own } from "../common/collections.ts";
import type { LineItem, SessionState } from "../facts/facts.ts";
import type { Grant } from "../wire/wire.ts";

/** A matched line never changes again: no edit of the catalogue rewrites what was paid for. */
export type OrderLine = { quantity: number } & (
  | { productKey: string; grants: Grant[] }
  | { productKey: null; price: Price }
);

export interface Order {
  /** Empty while nothing says what was bought. */
  lines: OrderLine[];
  /** The subtotal is not price times quantity, and no line items have explained why. */
  doubtful: boolean;
}

const GRANT_TYPES = { feature: "feature", meter: "meter_credit", limit: "limit_increment" } as const;

function grantsOf(catalogue: Catalogue, product: Product, quantity: number): Grant[] {
  return Object.entries(product.entitlements).flatMap(([entitlementKey, value]): Grant[] => {
    const definition = own(catalogue.entitlements, entitlementKey);
    const amount = (typeof value === "boolean" ? Number(value) : Number(value.included)) * quantity;
    return definition && amount > 0 ? [{ entitlementKey, grantType: GRANT_TYPES[definition.type], amount }] : [];
  });
}

const matchedLine = (catalogue: Catalogue, product: Product, quantity: number): OrderLine => ({
  productKey: product.key,
  quantity,
  grants: grantsOf(catalogue, product, quantity),
});

function lineFor(catalogue: Catalogue, { price, quantity }: LineItem): OrderLine {
  const product = matchPrice(catalogue, price);
  return product ? matchedLine(catalogue, product, quantity) : { productKey: null, price, quantity };
}

function onlyCreditPack(catalogue: Catalogue): Product | undefined {
  const packs = catalogue.products.filter((product) => {
    const grants = product.pricing?.mode === "one_time" ? grantsOf(catalogue, product, 1) : [];
    return grants.length > 0 && grants.every(({ grantType }) => grantType === "meter_credit");
  });
  return packs.length === 1 ? packs[0] : undefined;
}

function statedProduct(catalogue: Catalogue, { metadata, paymentLink }: SessionState): Product | undefined {
  const productKey = own(metadata, "productKey");
  return (
    findProduct(catalogue, productKey) ??
    catalogue.products.find(({ stripe }) => paymentLink !== null && stripe?.paymentLinks?.includes(paymentLink)) ??
    (productKey === undefined && own(metadata, "kind") === "credits" ? onlyCreditPack(catalogue) : undefined)
  );
}

/** Null when the metadata holds something that is not a quantity. */
export function statedQuantity({ metadata }: SessionState): number | null {
  const text = own(metadata, "quantity")?.trim() ?? "1";
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : null;
}

function addsUp({ pricing }: Product, quantity: number, { subtotal, currency }: SessionState): boolean {
  if (pricing?.amount === undefined) return true;
  return subtotal === pricing.amount * quantity && (pricing.currency ?? currency) === currency;
}

export const isMatched = ({ lines }: Order): boolean => lines.some(({ productKey }) => productKey !== null);

/** Works out an order, keeping whatever `known` has matched. */
export function matchOrder(
  catalogue: Catalogue,
  session: SessionState,
  lineItems: readonly LineItem[] | null,
  known: Order | null,
): Order {
  if (known && isMatched(known)) {
    return { ...known, lines: known.lines.map((line) => (line.productKey === null ? lineFor(catalogue, line) : line)) };
  }
  const product = statedProduct(catalogue, session);
  const quantity = statedQuantity(session);
  if (product && quantity !== null && addsUp(product, quantity, session)) {
    return { lines: [matchedLine(catalogue, product, quantity)], doubtful: false };
  }
  const listed: Order = { lines: (lineItems ?? []).map((item) => lineFor(catalogue, item)), doubtful: false };
  if (!product || isMatched(listed)) return listed;
  // A lone line at a price made on the spot can only be the stated product.
  const lone = lineItems?.length === 1 ? lineItems[0] : undefined;
  return { lines: [matchedLine(catalogue, product, lone?.quantity ?? quantity ?? 1)], doubtful: !lone };
}

export const orderGrants = ({ lines }: Order): Grant[] =>
  lines.flatMap((line) => ("grants" in line ? line.grants : []));
