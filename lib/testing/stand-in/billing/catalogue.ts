// Products and prices.
import type Stripe from "stripe";
import { decimal, given, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";

export function createProduct(state: State, params: Stripe.ProductCreateParams): Stripe.Product {
  const { id = state.id("prod"), name, active = true, description, tax_code, unit_label, metadata } = params;
  if (state.findById(id)) throw invalid("Product already exists.", { code: "resource_already_exists", param: "id" });
  const product: Stripe.Product = {
    id,
    object: "product",
    active,
    created: state.now,
    updated: state.now,
    images: [],
    livemode: false,
    marketing_features: [],
    metadata: mergeMetadata({}, metadata),
    name,
    type: "service",
    ...nulls("default_price description package_dimensions shippable tax_code tax_details unit_label url"),
    ...given({ description, tax_code, unit_label }),
  };
  return state.add(product, "product.created");
}

/** A lookup key belongs to one price, active or not. */
export function freeLookupKey(state: State, params: Stripe.PriceUpdateParams, taker?: Stripe.Price): void {
  const holder = params.lookup_key && state.all("price").find((price) => price.lookup_key === params.lookup_key);
  if (!holder || holder === taker) return;
  if (!params.transfer_lookup_key)
    throw invalid(`A price (\`${holder.id}\`) already uses that lookup key.`, { param: "lookup_key" });
  state.change(holder, { lookup_key: null }, "price.updated");
}

function productFor(state: State, { product, product_data }: Stripe.PriceCreateParams): Stripe.Product {
  if (product && product_data) throw invalid("You may only specify one of these parameters: product, product_data.");
  if (product_data) return createProduct(state, product_data);
  if (!product) throw missingParam("product");
  return state.get("product", product, "product");
}

export function createPrice(state: State, params: Stripe.PriceCreateParams, id = state.id("price")): Stripe.Price {
  const { currency, unit_amount, recurring, active = true, lookup_key, nickname, metadata } = params;
  if (unit_amount === undefined) throw missingParam("unit_amount");
  const product = productFor(state, params);
  freeLookupKey(state, params);
  const recurringDefaults = { interval_count: 1, usage_type: "licensed", ...nulls("meter trial_period_days") };
  const price: Stripe.Price = {
    id,
    object: "price",
    active,
    billing_scheme: "per_unit",
    created: state.now,
    currency,
    livemode: false,
    metadata: mergeMetadata({}, metadata),
    product: product.id,
    recurring: recurring ? { ...recurringDefaults, ...recurring } : null,
    tax_behavior: params.tax_behavior ?? "unspecified",
    type: recurring ? "recurring" : "one_time",
    unit_amount,
    unit_amount_decimal: decimal(unit_amount),
    ...nulls("custom_unit_amount lookup_key nickname tiers_mode transform_quantity"),
    ...given({ lookup_key, nickname }),
  };
  return state.add(price, "price.created");
}

export interface PriceChoice {
  price?: string;
  price_data?: Pick<Stripe.PriceCreateParams, "currency" | "unit_amount" | "product" | "product_data" | "recurring">;
}

/** The price that an item names, or the archived one that Stripe makes for its `price_data`. */
export function chosenPrice(state: State, { price, price_data }: PriceChoice, held: Stripe.Price[] = []): Stripe.Price {
  if (price && price_data) throw invalid("You may only specify one of these parameters: price, price_data.");
  if (price_data) return createPrice(state, { ...price_data, active: false });
  if (!price) throw missingParam("price");
  const kept = held.find(({ id }) => id === price);
  if (kept) return kept;
  const found = state.get("price", price, "price");
  if (!found.active) throw invalid("The price specified is inactive. This field only accepts active prices.");
  if (state.find("product", found.product)?.active === false)
    throw invalid(`Price \`${price}\` is not available to be purchased because its product is not active.`);
  return found;
}

export function recurrenceOf({ id, recurring }: Stripe.Price): Stripe.Price.Recurring {
  if (!recurring) throw invalid(`The price \`${id}\` is \`type=one_time\`, but this field only accepts \`recurring\`.`);
  return recurring;
}

export const nameOf = (state: State, price: Stripe.Price): string =>
  state.find("product", price.product)?.name ?? price.id;

/** The older form of a recurring price, which a subscription's items still carry. */
export function planOf(price: Stripe.Price): Stripe.Plan {
  const { id, active, billing_scheme, created, currency, livemode, metadata, nickname, product, tiers_mode } = price;
  const shared = { id, active, billing_scheme, created, currency, livemode, metadata, nickname, product, tiers_mode };
  const amounts = { amount: price.unit_amount, amount_decimal: price.unit_amount_decimal };
  return { ...shared, object: "plan", ...amounts, ...recurrenceOf(price), transform_usage: null };
}
