// The schemas of what the API answers. The compiler holds each to its type in `wire.ts`.

import * as z from "zod/mini";
import type { Mode } from "../../billing/catalogue/define.ts";
import type { ScheduledChange } from "../../billing/wire/selling.ts";
import type * as wire from "../../billing/wire/wire.ts";
import { EVENT_TYPES, SUSPENSION_REASONS } from "../../billing/wire/wire.ts";

export type Schema<Type> = z.ZodMiniType<Type>;
export type Shape<Type> = { [Field in keyof Type]: Schema<Type[Field]> };

export const textOrNull = (): Schema<string | null> => z.nullable(z.string());
export const mode = (): Schema<Mode> => z.enum(["test", "live"]);

const metadata = (): Schema<wire.Metadata> => z.record(z.string(), z.string());

export const eventFilter = (): Schema<wire.EventFilter> =>
  z.union(
    [z.literal("*"), z.array(z.enum(EVENT_TYPES)).check(z.minLength(1))],
    `expected "*" or a list of ${EVENT_TYPES.join(", ")}`,
  );

export const limit = (): Schema<wire.LimitBalance> =>
  z.object({
    limit: z.number(),
    included: z.number(),
    purchased: z.number(),
    expansionAllowed: z.boolean(),
    autoExpansionEnabled: z.boolean(),
  });

export const customer = (): Schema<wire.Customer> =>
  z.object({
    id: z.string(),
    stripeCustomerId: textOrNull(),
    stripeCustomerVerified: z.boolean(),
    stripeCustomerDeleted: z.boolean(),
    name: textOrNull(),
    email: textOrNull(),
    metadata: z.record(z.string(), z.unknown()),
    createdAt: textOrNull(),
    updatedAt: textOrNull(),
  });

const scheduledChange = (): Schema<ScheduledChange> =>
  z.object({ planKey: z.string(), interval: z.enum(["month", "year"]), quantity: z.number(), effectiveAt: z.string() });

export const subscription = (): Schema<wire.SubscriptionSnapshot> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    stripeSubscriptionId: z.string(),
    planKey: z.string(),
    status: z.enum(["active", "trialing", "past_due", "canceled", "unpaid", "incomplete"]),
    stripeStatus: z.string(),
    currentPeriodStart: textOrNull(),
    currentPeriodEnd: textOrNull(),
    cancelAtPeriodEnd: z.boolean(),
    cancelsAt: textOrNull(),
    metadata: metadata(),
    items: z.array(
      z.object({ productKey: z.string(), stripePriceId: z.string(), quantity: z.number(), interval: textOrNull() }),
    ),
    trialEnd: textOrNull(),
    pastDueSince: textOrNull(),
    collectionPaused: z.boolean(),
    suspended: z.nullable(z.enum(SUSPENSION_REASONS)),
    checkoutMetadata: metadata(),
    scheduledChange: z.nullable(scheduledChange()),
  });

export const purchase = (): Schema<wire.PurchaseSnapshot> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    productKey: z.string(),
    stripeCheckoutSessionId: textOrNull(),
    stripeInvoiceId: textOrNull(),
    stripePaymentIntentId: textOrNull(),
    status: z.enum(["pending", "completed", "failed", "partially_refunded", "refunded"]),
    amount: z.number(),
    amountRefunded: z.number(),
    amountDisputed: z.number(),
    currency: z.string(),
    quantity: z.number(),
    completedAt: textOrNull(),
    metadata: metadata(),
    clientReferenceId: textOrNull(),
  });

export const invoice = (): Schema<wire.InvoiceSnapshot> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    stripeInvoiceId: z.string(),
    subscriptionId: textOrNull(),
    status: z.string(),
    amountDue: z.number(),
    amountPaid: z.number(),
    amountRefunded: z.number(),
    amountDisputed: z.number(),
    attemptCount: z.number(),
    currency: z.string(),
    periodStart: textOrNull(),
    periodEnd: textOrNull(),
    hostedInvoiceUrl: textOrNull(),
    pdfUrl: textOrNull(),
    number: textOrNull(),
    metadata: metadata(),
  });
