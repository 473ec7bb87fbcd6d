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
  subscription_suspended:
    "It grants nothing for the reason shown, and grants again by itself once that ends. Cancel it in Stripe if it should not go on.",
  invoice_refunded:
    "Its latest invoice was refunded in full, and it still grants. Cancel it in Stripe, or dismiss this if that was goodwill.",
  invoice_charged_back:
    "An earlier invoice has a chargeback, and it still grants because a later one was paid. Cancel it in Stripe, or dismiss this.",
  invoice_written_off:
    "Its latest invoice was voided or marked uncollectible, and Stripe keeps it active, so it still grants. Cancel it in Stripe, or dismiss this.",
  collection_paused:
    "Its collection is paused, and it still grants. Resume or cancel it in Stripe, set access.whilePaused to false, or dismiss this.",
  paid_after_end:
    "A renewal was paid after its subscription ended, so it bought nothing. Refund it, or start a new subscription.",
  reference_overridden:
    "Its client_reference_id names someone other than its Stripe customer's owner, who keeps it. If the reference was right, assign it with POST /v1/ownership.",
  not_one_time:
    "The payment names a recurring product, which only a subscription can grant. Refund it, or grant what it was for.",
  unmatched_invoice_line:
    "A paid invoice has a line whose price matches no product. If it should grant something, add the price to a product's stripe.prices, and deploy.",
  possible_duplicate:
    'No payment of this invoice is known, and it looks like the one shown. "billhook reconcile" asks Stripe. If they are one payment and both have granted, assign the invoice to an unused id with POST /v1/ownership. Otherwise dismiss this.',
  access_changed_by_upgrade:
    'The rules of a new release changed this customer\'s access. See why with "billhook customer", then dismiss this.',
  overage_unbilled:
    "A closed period's overage has not been invoiced. Fix the cause shown, and billhook bills it by itself. To bill it by hand, dismiss this first, which stops billhook.",
  refund_unfinished:
    "A refund was accepted, and Stripe has not made it. While billhook keeps trying, fix the cause shown. If it has stopped, ask for the refund again with a new idempotencyKey.",
} as const;

export type ConcernKind = keyof typeof REMEDIES;

/** The merchant meant these, or they are the customer's to fix, so they are listed and sound no alarm. */
const QUIET_KINDS: readonly string[] = [
  "payment_failed",
  "subscription_suspended",
  "invoice_refunded",
  "invoice_charged_back",
  "invoice_written_off",
  "collection_paused",
  "paid_after_end",
  "reference_overridden",
  "unmatched_invoice_line",
  "possible_duplicate",
  "access_changed_by_upgrade",
] satisfies ConcernKind[];

export const isAlarming = (kind: string): boolean => !QUIET_KINDS.includes(kind);

export interface Concern {
  kind: ConcernKind;
  customerId: string | null;
  /** Ids or a status. Never personal data. */
  detail: string | null;
}

/** For each kind: false when it does not apply, else true or its detail. */
export type Findings = Partial<Record<ConcernKind, boolean | string>>;

/** The names in a detail that lists several, such as the prices of an `unknown_price`. */
export const namesIn = (detail: string | null | undefined): string[] => detail?.split(", ") ?? [];
