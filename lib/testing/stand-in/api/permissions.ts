import { Refusal } from "../state/refusal.ts";
import type { Kind } from "../state/state.ts";

/** For each kind of object, its permission as the Dashboard names it and as Stripe's errors abbreviate it. */
const PERMISSIONS: Record<Kind, [name: string, code: string]> = {
  "billing_portal.session": ["Customer Portal", "customer_portal"],
  charge: ["Charges and Refunds", "charge"],
  "checkout.session": ["Checkout Sessions", "checkout_session"],
  coupon: ["Coupons", "coupon"],
  credit_note: ["Credit Notes", "credit_note"],
  customer: ["Customers", "customer"],
  discount: ["Coupons", "coupon"],
  dispute: ["Payment Disputes", "dispute"],
  event: ["Events", "event"],
  invoice: ["Invoices", "invoice"],
  invoiceitem: ["Invoices", "invoice"],
  invoice_payment: ["Invoices", "invoice"],
  payment_intent: ["Payment Intents", "payment_intent"],
  payment_method: ["Payment Methods", "payment_method"],
  price: ["Prices", "plan"],
  product: ["Products", "product"],
  "radar.early_fraud_warning": ["Charges and Refunds", "charge"],
  refund: ["Charges and Refunds", "charge"],
  subscription: ["Subscriptions", "subscription"],
  subscription_schedule: ["Subscriptions", "subscription"],
  tax_rate: ["Tax Rates", "tax_rate"],
  "test_helpers.test_clock": ["Test Clocks", "billing_clock"],
  webhook_endpoint: ["Webhook Endpoints", "webhook"],
};

/** `lacking` holds names such as "Invoices", for no access, and "Invoices Write", for reading only. */
export function requirePermission(key: string, lacking: readonly string[], kind: Kind, access: "Read" | "Write"): void {
  const [name, code] = PERMISSIONS[kind];
  if (!lacking.includes(name) && !lacking.includes(`${name} ${access}`)) return;
  const remedy = `Enabling "${name} ${access}" ('${code}_${access.toLowerCase()}') permissions on this key`;
  throw new Refusal(
    403,
    `Permission denied. The provided key '${key}' does not have the required permissions for this endpoint. ${remedy} would allow this request to continue.`,
    { code: "more_permissions_required" },
  );
}
