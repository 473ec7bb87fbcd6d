// Which Stripe events billhook reads, by the object that they carry.

const EVENT_TYPES_BY_OBJECT = {
  customer: ["customer.created", "customer.updated", "customer.deleted"],
  subscription: [
    "customer.subscription.created",
    "customer.subscription.updated",
    "customer.subscription.deleted",
    "customer.subscription.paused",
    "customer.subscription.resumed",
    "customer.subscription.pending_update_applied",
    "customer.subscription.pending_update_expired",
    "customer.subscription.trial_will_end",
  ],
  "checkout.session": [
    "checkout.session.completed",
    "checkout.session.async_payment_succeeded",
    "checkout.session.async_payment_failed",
    "checkout.session.expired",
  ],
  invoice: [
    "invoice.created",
    "invoice.updated",
    "invoice.deleted",
    "invoice.finalized",
    "invoice.finalization_failed",
    "invoice.sent",
    "invoice.paid",
    "invoice.payment_succeeded",
    "invoice.payment_failed",
    "invoice.payment_action_required",
    "invoice.marked_uncollectible",
    "invoice.voided",
  ],
  invoice_payment: ["invoice_payment.paid"],
  payment_intent: ["payment_intent.succeeded"],
  credit_note: ["credit_note.created", "credit_note.updated", "credit_note.voided"],
  charge: ["charge.refunded"],
  refund: ["refund.created", "refund.updated", "refund.failed", "charge.refund.updated"],
  dispute: [
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.closed",
    "charge.dispute.funds_withdrawn",
    "charge.dispute.funds_reinstated",
  ],
  "radar.early_fraud_warning": ["radar.early_fraud_warning.created", "radar.early_fraud_warning.updated"],
} as const;

export type StripeObjectType = keyof typeof EVENT_TYPES_BY_OBJECT;

export const OBJECT_OF_EVENT_TYPE: ReadonlyMap<string, StripeObjectType> = new Map(
  Object.entries(EVENT_TYPES_BY_OBJECT).flatMap(([object, types]) =>
    types.map((type): [string, StripeObjectType] => [type, object as StripeObjectType]),
  ),
);
