import * as z from "zod/mini";
import type * as wire from "../../../billing/wire/selling.ts";
import type { SubscriptionSnapshot } from "../../../billing/wire/wire.ts";
import { type Schema, type Shape, subscription, textOrNull } from "../../http/outputs.ts";

/** For a field that is both sent and answered. */
type Field<Type> = z.ZodMiniType<Type, Type>;

export const interval = (): Field<wire.BillingInterval> => z.enum(["month", "year"]);

const pricing = (): Schema<wire.PlanPricing> =>
  z.object({
    mode: z.enum(["recurring", "one_time", "custom"]),
    type: z.optional(z.enum(["flat", "per_seat", "usage"])),
    amount: z.optional(z.number()),
    yearlyAmount: z.optional(z.number()),
    currency: z.optional(z.string()),
    frequency: z.optional(interval()),
    contact: z.optional(z.string()),
  });

export const plan = (): Schema<wire.Plan> =>
  z.object({
    id: z.string(),
    key: z.string(),
    name: z.string(),
    config: z.object({
      pricing: z.optional(pricing()),
      entitlements: z.record(z.string(), z.unknown()),
      description: z.optional(z.string()),
      trialDays: z.optional(z.int()),
      addOn: z.optional(z.boolean()),
      metadata: z.optional(z.record(z.string(), z.unknown())),
    }),
  });

export const timing = (): Field<wire.ChangeTiming> => z.enum(["now", "period_end"]);

export const quantity = (): z.ZodMiniNumberFormat => z.int().check(z.minimum(1), z.maximum(999_999));

export const changeResult = (): Schema<SubscriptionSnapshot & wire.PlanChangeResult> =>
  z.extend(subscription() as z.ZodMiniObject<Shape<SubscriptionSnapshot>>, {
    changed: z.boolean(),
    pendingPayment: z.nullable(
      z.object({ url: textOrNull(), amountDue: z.int(), currency: z.string(), expiresAt: z.string() }),
    ),
  });

export const changePreview = (): Schema<wire.PlanChangePreview> =>
  z.object({
    changed: z.boolean(),
    planKey: z.string(),
    interval: z.string(),
    quantity: z.int(),
    when: timing(),
    effectiveAt: z.string(),
    currency: z.string(),
    amountDue: z.int(),
    credit: z.int(),
    renewal: z.nullable(z.object({ amount: z.int(), at: z.string() })),
    prorationDate: z.int(),
  });

export const refundMode = (): Field<wire.RefundMode> => z.enum(["full", "prorated"]);

export const refund = (): Schema<wire.Refund> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    kind: z.enum(["purchase", "subscription"]),
    mode: refundMode(),
    status: z.enum(["pending", "succeeded", "failed", "canceled"]),
    amount: z.int(),
    currency: z.string(),
    idempotencyKey: z.string(),
    effectiveAt: z.string(),
    purchaseId: z.optional(z.string()),
    subscriptionId: z.optional(z.string()),
    invoiceId: z.optional(z.string()),
    stripeRefundId: z.optional(z.string()),
    stripePaymentIntentId: z.optional(z.string()),
    reason: z.optional(z.string()),
    error: z.optional(z.string()),
  });

export const contractStatus = (): Field<wire.Contract["status"]> => z.enum(["draft", "active", "expired"]);

export function contractEntitlements(): Field<wire.Contract["entitlements"]> {
  const included = z.union([z.int().check(z.minimum(0)), z.literal("unlimited")]);
  const value = z.union(
    [z.boolean(), z.strictObject({ included })],
    "expected true, false or { included: a whole number }",
  );
  return z.record(z.string(), value);
}

export const contract = (): Schema<wire.Contract> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    status: contractStatus(),
    entitlements: contractEntitlements(),
    basePlanKey: textOrNull(),
    startsAt: textOrNull(),
    endsAt: textOrNull(),
    priceAmount: z.nullable(z.int()),
    priceCurrency: z.string(),
    priceInterval: z.nullable(interval()),
    committedVolume: z.nullable(z.number()),
    billingContactEmail: textOrNull(),
    invoiceTerms: textOrNull(),
    notes: textOrNull(),
    createdAt: z.string(),
    updatedAt: z.string(),
  });

export const overageInvoice = (): Schema<wire.OverageInvoice> =>
  z.object({
    status: z.enum(["pending", "invoiced", "unbilled"]),
    amount: z.int(),
    currency: z.string(),
    invoiceId: textOrNull(),
    stripeInvoiceId: textOrNull(),
  });
