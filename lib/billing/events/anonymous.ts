// What is left of each thing once a customer is erased: ids, amounts, times and statuses.
import type { Identity } from "../catalogue/catalogue.ts";
import type { Contact, InvoiceState, SaleState } from "../facts/facts.ts";
import type { DomainEvent, Metadata, SubscriptionSnapshot } from "../wire/wire.ts";

/** Metadata can hold anything, so only the keys that say whose an object is, and what it bought, are kept. */
function keptMetadata<Value>({ metadataKeys }: Identity, metadata: Record<string, Value>): Record<string, Value> {
  const kept = [...metadataKeys, "productKey", "quantity", "kind", "managed_by", "refundOf", "endsPurchase"];
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => kept.includes(key)));
}

export function anonymous<State extends { metadata: Metadata; contact?: Contact | null }>(
  identity: Identity,
  state: State,
): State {
  return { ...state, metadata: keptMetadata(identity, state.metadata), ...("contact" in state && { contact: null }) };
}

/** Stripe's pages for an invoice show a name and an address to whoever has the link. */
const NO_LINKS = { hostedInvoiceUrl: null, pdfUrl: null };

/** Whose details have to go from an object. They are two people when one paid for the other. */
export interface Erased {
  owner: boolean;
  payer: boolean;
}

export function anonymousInvoice(identity: Identity, state: InvoiceState, erased: Erased): InvoiceState {
  if (!erased.owner && !erased.payer) return state;
  const metadata = erased.owner && state.metadata && { metadata: keptMetadata(identity, state.metadata) };
  return { ...state, ...NO_LINKS, contact: null, ...metadata };
}

/** A payer who is erased takes only their own details out of another's sale. */
export function anonymousSale(identity: Identity, state: SaleState, erased: Erased): SaleState {
  if (erased.owner) return anonymous(identity, state);
  return erased.payer ? { ...state, contact: null } : state;
}

/** Snapshots from format 1 lack the later fields, and gain none here. */
export const anonymousSubscription = (identity: Identity, snapshot: SubscriptionSnapshot): SubscriptionSnapshot => ({
  ...anonymous(identity, snapshot),
  ...(snapshot.checkoutMetadata && { checkoutMetadata: keptMetadata(identity, snapshot.checkoutMetadata) }),
});

export function anonymousEvent(identity: Identity, event: DomainEvent): DomainEvent {
  switch (event.type) {
    case "customer.updated":
      return { ...event, data: { customer: { ...event.data.customer, name: null, email: null, metadata: "{}" } } };
    case "subscription.updated": {
      const { subscription, previous } = event.data;
      const earlier = previous && { previous: anonymousSubscription(identity, previous) };
      return {
        ...event,
        data: { ...event.data, subscription: anonymousSubscription(identity, subscription), ...earlier },
      };
    }
    case "purchase.completed":
    case "purchase.updated":
      return { ...event, data: { ...event.data, purchase: anonymous(identity, event.data.purchase) } } as DomainEvent;
    case "invoice.updated": {
      const { invoice } = event.data;
      return {
        ...event,
        data: { invoice: { ...(invoice.metadata ? anonymous(identity, invoice) : invoice), ...NO_LINKS } },
      };
    }
    // There is no default, so that a new type of event cannot be overlooked. These hold no personal data.
    case "entitlements.updated":
    case "usage.updated":
    case "usage.threshold_reached":
    case "usage.period_closed":
    case "dispute.updated":
    case "notice.created":
      return event;
  }
}

/** A list of what stays, since Stripe keeps adding fields. It covers all that projection reads but the personal. */
const KEPT_FIELDS = new Set(
  `id object type created livemode account api_version data previous_attributes deleted status currency mode
  customer customer_account subscription subscription_details parent invoice payment payments payment_intent charge
  payment_link payment_status client_reference_id items has_more price product lookup_key quantity billing_cycle_anchor
  current_period_start current_period_end cancel_at cancel_at_period_end period_start period_end attempt_count
  reason fraud_type evidence_details due_by recurring interval interval_count trial_end ended_at pause_collection behavior
  test_clock schedule currency_conversion source_currency lines proration invoice_item_details subscription_item_details
  pricing price_details number billing_reason status_transitions paid_at subtotal total post_payment_credit_notes_amount
  payment_details order_reference cancellation_details discount_amounts pre_payment_credit_notes_amount
  post_payment_amount refund refunds invoice_creation enabled total_details total_excluding_tax invoice_line_item
  discount_amount out_of_band_amount customer_balance_transaction billing_scheme usage_type shipping_cost`.split(/\s+/),
);

/** A Stripe event or object, of any type, that can still be projected. */
export function anonymousPayload<Payload>(identity: Identity, payload: Payload): Payload {
  if (typeof payload !== "object" || payload === null) return payload;
  if (Array.isArray(payload)) return payload.map((each) => anonymousPayload(identity, each)) as Payload;
  const fields = Object.entries(payload).flatMap(([name, value]): [string, unknown][] => {
    if (name === "metadata") return [[name, keptMetadata(identity, value ?? {})]];
    return KEPT_FIELDS.has(name) || name.startsWith("amount") ? [[name, anonymousPayload(identity, value)]] : [];
  });
  return Object.fromEntries(fields) as Payload;
}
