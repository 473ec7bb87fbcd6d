// What a payment bought. Stripe's events list it only in part, so it is worked out from what they do carry.
import { type Catalogue, findProduct, matchPrice, type Price, rankOfProduct } from "../catalogue/catalogue.ts";
import type { Product } from "../catalogue/config.ts";
import { own } from "../common/collections.ts";
import type { LineItem, SaleState } from "../facts/facts.ts";
import type { Grant } from "../wire/wire.ts";

/** It never changes again: no edit of the catalogue rewrites what was paid for. */
export interface MatchedLine {
  productKey: string;
  quantity: number;
  grants: Grant[];
  expiresAfterDays?: number;
  /** For a line of an invoice: its id, its price, and its amount before discounts and tax. */
  lineId?: string;
  priceId?: string;
  amount?: number;
}

export type OrderLine = MatchedLine | ({ productKey: null } & LineItem);

export interface Order {
  /** Empty while nothing says what was bought. */
  lines: OrderLine[];
  /** The subtotal is not price times quantity, and no line items have explained why. */
  doubtful: boolean;
}

/** A PaymentIntent has no subtotal, so tax of up to this share on top of the price raises no doubt. */
const MAX_TAX_RATE = 0.3;

export const GRANT_TYPES = { feature: "feature", meter: "meter_credit", limit: "limit_increment" } as const;

export const matchedLines = (order: Order | null): MatchedLine[] =>
  order?.lines.filter((line) => line.productKey !== null) ?? [];

export const isMatched = (order: Order | null): boolean => matchedLines(order).length > 0;

export const isOneTime = (product: Product | undefined): product is Product => product?.pricing?.mode === "one_time";

/** A session in payment mode can also buy a product that has no list price. */
function canBuy(catalogue: Catalogue, { source }: SaleState, product: Product | undefined): product is Product {
  if (source || !product) return isOneTime(product);
  return product.pricing?.mode !== "recurring" && product.key !== catalogue.defaultProduct;
}

export function grantsOf(catalogue: Catalogue, product: Product, quantity: number): Grant[] {
  return Object.entries(product.entitlements).flatMap(([entitlementKey, value]): Grant[] => {
    const definition = own(catalogue.entitlements, entitlementKey);
    const isOnce = typeof value === "object" && value.perSeat === false;
    const amount = Number(typeof value === "boolean" ? value : value.included) * (isOnce ? 1 : quantity);
    return definition && amount > 0 ? [{ entitlementKey, grantType: GRANT_TYPES[definition.type], amount }] : [];
  });
}

const matchedLine = (catalogue: Catalogue, product: Product, quantity: number): MatchedLine => ({
  productKey: product.key,
  quantity,
  grants: grantsOf(catalogue, product, quantity),
  ...(product.expiresAfterDays && { expiresAfterDays: product.expiresAfterDays }),
});

/** A subscription's own item may share its Stripe product with a pack, so only its very price can make it one. */
export function productOfLine(catalogue: Catalogue, { price, isSubscriptionItem }: LineItem): Product | undefined {
  const byIdAlone: Price = { id: price.id, lookupKey: null, product: null, productKey: null };
  return matchPrice(catalogue, isSubscriptionItem ? byIdAlone : price);
}

const asBilled = ({ amount = 0, lineId }: LineItem): Partial<MatchedLine> => ({ amount, ...(lineId && { lineId }) });

function lineFor(catalogue: Catalogue, sale: SaleState, item: LineItem): OrderLine {
  const product = productOfLine(catalogue, item);
  if (!canBuy(catalogue, sale, product)) return { ...item, productKey: null };
  const ofInvoice = item.amount !== undefined && { priceId: item.price.id, ...asBilled(item) };
  return { ...matchedLine(catalogue, product, item.quantity), ...ofInvoice };
}

function onlyCreditPack(catalogue: Catalogue): Product | undefined {
  const packs = catalogue.products.filter((product) => {
    const grants = isOneTime(product) ? grantsOf(catalogue, product, 1) : [];
    return grants.length > 0 && grants.every(({ grantType }) => grantType === "meter_credit");
  });
  return packs.length === 1 ? packs[0] : undefined;
}

/** A subscription's invoice buys only what its lines say. */
export const statedKey = ({ metadata, subscriptionId }: SaleState): string | undefined =>
  subscriptionId ? undefined : own(metadata, "productKey");

export function statedProduct(catalogue: Catalogue, sale: SaleState): Product | undefined {
  const { metadata, paymentLink, source } = sale;
  const productKey = statedKey(sale);
  const isUnnamedPack = !source && productKey === undefined && own(metadata, "kind") === "credits";
  return (
    findProduct(catalogue, productKey) ??
    catalogue.products.find(({ stripe }) => paymentLink !== null && stripe?.paymentLinks?.includes(paymentLink)) ??
    (isUnnamedPack ? onlyCreditPack(catalogue) : undefined)
  );
}

/** Null when the metadata holds something that is not a quantity. */
export function statedQuantity({ metadata }: SaleState): number | null {
  const text = own(metadata, "quantity")?.trim() ?? "1";
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : null;
}

/** How many times the subtotal holds the list price, or null when they cannot be compared. */
function timesThePrice(
  { pricing }: Product,
  { subtotal, currency, priceCurrency = currency }: SaleState,
): number | null {
  return pricing?.amount && (pricing.currency ?? priceCurrency) === priceCurrency ? subtotal / pricing.amount : null;
}

function addsUp(product: Product, quantity: number, sale: SaleState): boolean {
  if (product.pricing?.amount === undefined) return true;
  if (product.pricing.amount === 0) return sale.subtotal === 0;
  const times = timesThePrice(product, sale) ?? 0;
  if (times === quantity) return true;
  return sale.source === "payment_intent" && times > quantity && times <= quantity * (1 + MAX_TAX_RATE);
}

/** A buyer can change the quantity in Checkout, which leaves the metadata as it was, but not the subtotal. */
function likelyQuantity(product: Product, sale: SaleState): number {
  const times = timesThePrice(product, sale);
  const stated = statedQuantity(sale) ?? 1;
  if (sale.source || times === null || times < 1 || !Number.isInteger(times)) return stated;
  const isMorePaid = sale.priceCurrency !== undefined || sale.amount * times > sale.subtotal * stated;
  return times < stated || isMorePaid ? times : stated;
}

function orderOfStated(catalogue: Catalogue, sale: SaleState): Order | null {
  const product = statedProduct(catalogue, sale);
  if (!canBuy(catalogue, sale, product)) return null;
  const quantity = statedQuantity(sale);
  const isClear = quantity !== null && addsUp(product, quantity, sale);
  const line = matchedLine(catalogue, product, isClear ? quantity : likelyQuantity(product, sale));
  return { lines: [line], doubtful: !isClear };
}

function orderOfSession(
  catalogue: Catalogue,
  sale: SaleState,
  lineItems: readonly LineItem[] | null,
  known: Order | null,
): Order {
  if (known && isMatched(known) && !(known.doubtful && lineItems)) {
    const lines = known.lines.map((line) => (line.productKey === null ? lineFor(catalogue, sale, line) : line));
    return { ...known, lines };
  }
  const stated = orderOfStated(catalogue, sale);
  if (stated && !stated.doubtful) return stated;
  const listed: Order = { lines: (lineItems ?? []).map((item) => lineFor(catalogue, sale, item)), doubtful: false };
  if (isMatched(listed)) return listed;
  // A lone line at a price made on the spot can only be the stated product.
  const lone = lineItems?.length === 1 ? lineItems[0] : undefined;
  const product = statedProduct(catalogue, sale);
  if (stated && product && lone) return { lines: [matchedLine(catalogue, product, lone.quantity)], doubtful: false };
  return known && isMatched(known) ? known : (stated ?? listed);
}

function orderOfInvoice(catalogue: Catalogue, sale: SaleState, items: readonly LineItem[], known: Order | null): Order {
  const frozen = matchedLines(known);
  if (known && frozen.some(({ priceId }) => !priceId)) return known;
  const lines = items.map((item) => {
    const same = frozen.find(({ priceId, quantity }) => priceId === item.price.id && quantity === item.quantity);
    return same ? { ...same, ...asBilled(item) } : lineFor(catalogue, sale, item);
  });
  const listed: Order = { lines, doubtful: false };
  return isMatched(listed) ? listed : (orderOfStated(catalogue, sale) ?? listed);
}

/**
 * Works out an order, keeping whatever `known` has matched. `lineItems` are those that Stripe was asked for. Of several
 * products, the one that came first in the catalogue leads, and stands for the purchase.
 */
export function matchOrder(
  catalogue: Catalogue,
  sale: SaleState,
  lineItems: readonly LineItem[] | null,
  known: Order | null,
): Order {
  const order =
    sale.source === "invoice"
      ? orderOfInvoice(catalogue, sale, lineItems ?? sale.lines ?? [], known)
      : orderOfSession(catalogue, sale, lineItems, known);
  const leader = matchedLines(known)[0]?.productKey;
  const rankOf = ({ productKey }: OrderLine): number =>
    productKey === leader ? -1 : rankOfProduct(catalogue, productKey);
  return { ...order, lines: order.lines.toSorted((a, b) => rankOf(a) - rankOf(b)) };
}
