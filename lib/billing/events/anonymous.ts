// What is left of each thing once a customer is erased: ids, amounts, times and statuses.
import type { Identity } from "../catalogue/catalogue.ts";
import type { Contact, InvoiceState } from "../facts/facts.ts";
import type { DomainEvent, Metadata } from "../wire/wire.ts";

/** Metadata can hold anything, so only the keys that say whose an object is, and what it bought, are kept. */
function keptMetadata<Value>({ metadataKeys }: Identity, metadata: Record<string, Value>): Record<string, Value> {
  const kept = [...metadataKeys, "productKey", "quantity", "kind"];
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

export const anonymousInvoice = (state: InvoiceState): InvoiceState => ({ ...state, ...NO_LINKS, contact: null });

export function anonymousEvent(identity: Identity, event: DomainEvent): DomainEvent {
  switch (event.type) {
    case "customer.updated":
      return { ...event, data: { customer: { ...event.data.customer, name: null, email: null, metadata: "{}" } } };
    case "subscription.updated":
      return { ...event, data: { subscription: anonymous(identity, event.data.subscription) } };
    case "purchase.completed":
    case "purchase.updated":
      return { ...event, data: { ...event.data, purchase: anonymous(identity, event.data.purchase) } } as DomainEvent;
    case "invoice.updated":
      return { ...event, data: { invoice: { ...event.data.invoice, ...NO_LINKS } } };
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
  reason fraud_type evidence_details due_by`.split(/\s+/),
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
