import type Stripe from "stripe";
import { createPrice, createProduct, freeLookupKey } from "../billing/catalogue.ts";
import { given, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, missingParam } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { taxBehavior } from "./common-params.ts";
import { type Endpoint, endpoint, listing, retrieval } from "./endpoint.ts";
import * as form from "./form.ts";

const { fields, flag, list, metadata, oneOf, or, required, text } = form;

const lookupKey = form.textUpTo(200);
const interval = oneOf("day", "week", "month", "year");

function updateProduct(state: State, params: Stripe.ProductUpdateParams, id: string): Stripe.Product {
  const product = state.get("product", id);
  const { active, name, description, tax_code, unit_label, default_price } = params;
  if (default_price) state.get("price", default_price, "default_price");
  const changes = given({ active, name, description, tax_code, unit_label, default_price });
  const merged = mergeMetadata(product.metadata, params.metadata);
  return state.change(product, { ...changes, metadata: merged }, "product.updated");
}

function deleteProduct(state: State, _: object, id: string): object {
  if (state.all("price").some(({ product }) => product === id))
    throw invalid("This product cannot be deleted because it has one or more user-created prices.");
  return state.remove(state.get("product", id), "product.deleted");
}

function updatePrice(state: State, params: Stripe.PriceUpdateParams, id: string): Stripe.Price {
  const price = state.get("price", id);
  const { active, lookup_key, nickname, tax_behavior } = params;
  if (active === false && state.find("product", price.product)?.default_price === id)
    throw invalid("This price cannot be archived because it is the default price of its product.");
  freeLookupKey(state, params, price);
  const changes = given({ active, lookup_key, nickname, tax_behavior });
  return state.change(price, { ...changes, metadata: mergeMetadata(price.metadata, params.metadata) }, "price.updated");
}

function createCoupon(state: State, params: Stripe.CouponCreateParams): Stripe.Coupon {
  const { id = state.id("coupon"), duration = "once", amount_off, percent_off, currency, duration_in_months } = params;
  if (amount_off === undefined && percent_off === undefined) throw missingParam("percent_off");
  const coupon: Stripe.Coupon = {
    id,
    object: "coupon",
    created: state.now,
    duration,
    livemode: false,
    metadata: mergeMetadata({}, params.metadata),
    name: params.name ?? null,
    times_redeemed: 0,
    valid: true,
    ...nulls("amount_off currency duration_in_months max_redemptions percent_off redeem_by"),
    ...given({ amount_off, percent_off, currency, duration_in_months }),
  };
  return state.add(coupon, "coupon.created");
}

function createTaxRate(state: State, params: Stripe.TaxRateCreateParams): Stripe.TaxRate {
  const { display_name, inclusive, percentage } = params;
  const rate: Stripe.TaxRate = {
    id: state.id("txr"),
    object: "tax_rate",
    active: true,
    created: state.now,
    display_name,
    inclusive,
    livemode: false,
    metadata: mergeMetadata({}, params.metadata),
    percentage,
    ...nulls("country description effective_percentage flat_amount jurisdiction jurisdiction_level rate_type"),
    ...nulls("state tax_type"),
  };
  return state.add(rate, "tax_rate.created");
}

const productFields = { active: flag, metadata, name: required(text), tax_code: text, unit_label: text };
const priceFields = { active: flag, lookup_key: lookupKey, nickname: text, transfer_lookup_key: flag };

export const catalogueEndpoints: Endpoint[] = [
  endpoint("POST /v1/products", "product", { ...productFields, id: text, description: text }, createProduct),
  endpoint(
    "POST /v1/products/:id",
    "product",
    {
      active: flag,
      default_price: text,
      description: or(text, ""),
      metadata: or(metadata, ""),
      name: text,
      tax_code: or(text, ""),
      unit_label: or(text, ""),
    },
    updateProduct,
  ),
  endpoint("DELETE /v1/products/:id", "product", {}, deleteProduct),
  retrieval("/v1/products", "product"),
  listing<"product", Stripe.ProductListParams>(
    "/v1/products",
    "product",
    { active: flag, ids: list(text, 100) },
    { ids: ({ id }, ids) => !ids || ids.includes(id) },
  ),

  endpoint<Stripe.PriceCreateParams>(
    "POST /v1/prices",
    "price",
    {
      ...priceFields,
      currency: required(form.currency),
      metadata,
      product: text,
      product_data: fields(productFields),
      recurring: fields({
        interval: required(interval),
        interval_count: form.integerIn(1),
        meter: text,
        usage_type: oneOf("licensed", "metered"),
      }),
      tax_behavior: taxBehavior,
      unit_amount: form.amount,
    },
    (state, params) => createPrice(state, params),
  ),
  endpoint(
    "POST /v1/prices/:id",
    "price",
    { ...priceFields, metadata: or(metadata, ""), tax_behavior: taxBehavior },
    updatePrice,
  ),
  retrieval("/v1/prices", "price"),
  listing<"price", Stripe.PriceListParams>(
    "/v1/prices",
    "price",
    {
      active: flag,
      currency: form.currency,
      lookup_keys: list(lookupKey, 10),
      product: text,
      recurring: fields({ interval }),
      type: oneOf("one_time", "recurring"),
    },
    {
      lookup_keys: ({ lookup_key }, keys) => !keys || keys.includes(lookup_key ?? ""),
      recurring: ({ recurring }, wanted) => !wanted || recurring?.interval === wanted.interval,
    },
  ),

  endpoint(
    "POST /v1/coupons",
    "coupon",
    {
      id: text,
      amount_off: form.amount,
      currency: form.currency,
      duration: oneOf("forever", "once", "repeating"),
      duration_in_months: form.integerIn(1),
      metadata,
      name: text,
      percent_off: form.number,
    },
    createCoupon,
  ),
  endpoint("DELETE /v1/coupons/:id", "coupon", {}, (state, _, id) => {
    // Those who have the discount keep it, so the coupon is only hidden.
    Object.assign(state.get("coupon", id), { deleted: true });
    return { id, object: "coupon", deleted: true };
  }),
  retrieval("/v1/coupons", "coupon"),

  endpoint(
    "POST /v1/tax_rates",
    "tax_rate",
    { display_name: required(text), inclusive: required(flag), metadata, percentage: required(form.number) },
    createTaxRate,
  ),
  endpoint<Stripe.TaxRateUpdateParams>(
    "POST /v1/tax_rates/:id",
    "tax_rate",
    { active: flag },
    (state, { active }, id) => state.change(state.get("tax_rate", id), given({ active }), "tax_rate.updated"),
  ),
  retrieval("/v1/tax_rates", "tax_rate"),
];
