import type Stripe from "stripe";
import { createSession, expireSession } from "../billing/checkout.ts";
import { nulls } from "../state/fields.ts";
import type { State } from "../state/state.ts";
import * as common from "./common-params.ts";
import { type Endpoint, endpoint, listing, pageOf, paging, retrieval } from "./endpoint.ts";
import * as form from "./form.ts";

const { fields, flag, list, metadata, oneOf, required, text, timestamp, url } = form;

const SESSION = "checkout.session";
const SESSIONS = "/v1/checkout/sessions";

const lineItem = fields<Stripe.Checkout.SessionCreateParams.LineItem>({
  price: text,
  price_data: fields({
    currency: required(form.currency),
    product: text,
    product_data: fields({ name: required(text), description: text, metadata, tax_code: text }),
    recurring: common.recurring,
    tax_behavior: common.taxBehavior,
    unit_amount: form.amount,
  }),
  quantity: form.integerIn(1, 999_999),
});

const autoOrNever = oneOf("auto", "never");

const sessionShape: form.Shape<Stripe.Checkout.SessionCreateParams> = {
  allow_promotion_codes: flag,
  automatic_tax: common.automaticTax,
  billing_address_collection: oneOf("auto", "required"),
  cancel_url: url,
  client_reference_id: form.textUpTo(200),
  customer: text,
  customer_creation: oneOf("always", "if_required"),
  customer_email: text,
  customer_update: fields({ address: autoOrNever, name: autoOrNever, shipping: autoOrNever }),
  discounts: list(fields<{ coupon?: string }>({ coupon: text }), 1),
  expires_at: timestamp,
  line_items: list(lineItem, 100),
  managed_payments: fields({ enabled: flag }),
  metadata,
  mode: oneOf("payment", "subscription"),
  payment_intent_data: fields({ description: text, metadata }),
  payment_method_collection: oneOf("always", "if_required"),
  subscription_data: fields({
    billing_mode: common.billingMode,
    default_tax_rates: list(text),
    description: text,
    metadata,
    trial_end: timestamp,
    trial_period_days: common.trialDays,
    trial_settings: common.trialSettings,
  }),
  success_url: required(url),
};

function createPortalSession(state: State, params: Stripe.BillingPortal.SessionCreateParams): object {
  const customer = state.get("customer", params.customer ?? "", "customer");
  const id = state.id("bps");
  const session: Stripe.BillingPortal.Session = {
    id,
    object: "billing_portal.session",
    configuration: params.configuration ?? "bpc_default",
    created: state.now,
    customer: customer.id,
    livemode: false,
    return_url: params.return_url ?? null,
    url: `${state.origin}/portal/${id}`,
    ...nulls("customer_account flow locale on_behalf_of"),
  };
  return state.add(session, "billing_portal.session.created");
}

export const checkoutEndpoints: Endpoint[] = [
  endpoint(`POST ${SESSIONS}`, SESSION, sessionShape, createSession),
  endpoint(`POST ${SESSIONS}/:id/expire`, SESSION, {}, (state, _, id) => expireSession(state, state.get(SESSION, id))),
  endpoint<Stripe.PaginationParams>(`GET ${SESSIONS}/:id/line_items`, SESSION, paging, (state, params, id) =>
    pageOf(state.lineItems.get(state.get(SESSION, id).id) ?? [], params, `${SESSIONS}/${id}/line_items`),
  ),
  retrieval(SESSIONS, SESSION),
  listing<typeof SESSION, Stripe.Checkout.SessionListParams>(SESSIONS, SESSION, {
    customer: text,
    payment_intent: text,
    status: oneOf("complete", "expired", "open"),
    subscription: text,
  }),
  endpoint(
    "POST /v1/billing_portal/sessions",
    "billing_portal.session",
    { configuration: text, customer: required(text), return_url: url },
    createPortalSession,
  ),
];
