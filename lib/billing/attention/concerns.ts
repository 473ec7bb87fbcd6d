// What needs a person, and what that person should do.

export const REMEDIES = {
  unknown_price: "Add the price to a product's stripe.prices in the config, and deploy. Access follows by itself.",
  unknown_product:
    "Add the product, its payment link or its price to the config, and deploy. If the session names none of them, store a Stripe API key and replay its event.",
  amount_mismatch:
    "The subtotal is not price times quantity, and the stated quantity was granted. Compare it with the session in Stripe. A Stripe API key settles later ones by their line items.",
  no_app_id:
    "Link the Stripe customer with POST /v1/customers, set customerId in its metadata, or name your own key in identity.metadataKeys.",
  unknown_status:
    "Stripe sent a subscription status that billhook does not know, so it grants nothing. Upgrade billhook.",
  partial_items:
    "Stripe listed only some of the subscription's items, and only those grant. Split it into smaller subscriptions.",
  undecided: 'The events of one second allow several answers. Run "billhook reconcile" to ask Stripe.',
  invoice_waiting:
    'Its subscription or customer has not arrived. If it stays, run "billhook reconcile", or "billhook backfill" for an account older than billhook.',
  payment_failed: "Stripe retries by its own schedule. Ask the customer for another payment method.",
  foreign_event:
    "It came from the other mode or from a connected account. Point that Stripe endpoint at a deployment of its own.",
  notice_without_address:
    "Set an email on the Stripe customer or with POST /v1/customers, then replay the delivery if it has failed. Dismissing a failed one gives the mail up.",
} as const;

export type ConcernKind = keyof typeof REMEDIES;

export interface Concern {
  kind: ConcernKind;
  customerId: string | null;
  /** Ids or a status. Never personal data. */
  detail: string | null;
}

/** The names in a detail that lists several, such as the prices of an `unknown_price`. */
export const namesIn = (detail: string | null | undefined): string[] => detail?.split(", ") ?? [];
