// The schemas of the operators' routes. The compiler holds each answer to its type in `views.ts`.

import * as z from "zod/mini";
import { EVENT_TYPES } from "../../../billing/wire/wire.ts";
import type { ErasureProgress } from "../../../features/erasure/progress.ts";
import { ATTENTION_KINDS } from "../../../features/operations/attention.ts";
import * as views from "../../../features/operations/views.ts";
import * as outputs from "../../http/outputs.ts";
import { type Schema, type Shape, textOrNull } from "../../http/outputs.ts";
import { customerGrant } from "../grants/index.ts";
import { delivery } from "../receivers/schemas.ts";
import { contract } from "../selling/schemas.ts";
import { balance } from "../usage/schemas.ts";

const eventFields = (): Shape<views.EventView> => ({
  id: z.string(),
  type: z.string(),
  status: z.enum(views.EVENT_STATUSES),
  error: textOrNull(),
  receivedAt: z.string(),
  projectedAt: textOrNull(),
  customerIds: z.array(z.string()),
  emitted: z.array(z.enum(EVENT_TYPES)),
});

export const event = (): Schema<views.EventView> => z.object(eventFields());

const trailFields = (): Shape<views.EventTrail> => ({
  ...eventFields(),
  domainEvents: z.array(
    z.object({
      id: z.string(),
      type: z.enum(EVENT_TYPES),
      createdAt: z.string(),
      stripeEventId: textOrNull(),
      summary: z.string(),
      data: z.unknown(),
      deliveries: z.array(delivery()),
    }),
  ),
});

export const trail = (): Schema<views.EventTrail> => z.object(trailFields());

export const eventDetail = (): Schema<views.EventDetail> =>
  z.object({ ...trailFields(), payload: z.unknown(), followUps: z.array(trail()) });

const attentionFields = (): Shape<views.AttentionItemView> => ({
  kind: z.enum(ATTENTION_KINDS),
  subjectId: z.string(),
  customerId: textOrNull(),
  detail: textOrNull(),
  since: z.string(),
  remedy: z.string(),
});

export const attention = (): Schema<views.AttentionView> =>
  z.object({ items: z.array(z.object(attentionFields())), truncated: z.array(z.enum(ATTENTION_KINDS)) });

const refund = (): Schema<views.RefundView> =>
  z.object({
    stripeRefundId: textOrNull(),
    purchaseId: textOrNull(),
    invoiceId: textOrNull(),
    amount: z.number(),
    currency: z.string(),
    failed: z.boolean(),
    createdAt: z.string(),
  });

const dispute = (): Schema<views.DisputeView> =>
  z.object({
    id: z.string(),
    customerId: textOrNull(),
    purchaseId: textOrNull(),
    invoiceId: textOrNull(),
    stripeDisputeId: z.string(),
    status: z.string(),
    reason: textOrNull(),
    amount: z.nullable(z.number()),
    currency: textOrNull(),
    evidenceDueBy: textOrNull(),
    updatedAt: z.string(),
  });

const entitlement = (): Schema<views.EntitlementView> =>
  z.object({
    key: z.string(),
    type: z.enum(["feature", "limit", "meter"]),
    value: z.union([z.boolean(), z.number()]),
    consumed: z.nullable(z.number()),
    sources: z.array(
      z.object({
        kind: z.enum(views.SOURCE_KINDS),
        productKey: textOrNull(),
        stripeId: textOrNull(),
        id: textOrNull(),
        amount: z.nullable(z.number()),
        expiresAt: textOrNull(),
      }),
    ),
    balance: z.nullable(balance()),
  });

export const customerReport = (): Schema<views.CustomerReport> =>
  z.object({
    customer: outputs.customer(),
    known: z.boolean(),
    stored: z.boolean(),
    erased: z.boolean(),
    entitlements: z.array(entitlement()),
    concerns: z.array(z.object({ ...attentionFields(), kind: z.enum([...ATTENTION_KINDS, "undelivered"]) })),
    subscriptions: z.array(outputs.subscription()),
    purchases: z.array(outputs.purchase()),
    invoices: z.array(outputs.invoice()),
    grants: z.array(customerGrant()),
    contract: z.nullable(contract()),
    refunds: z.array(refund()),
    disputes: z.array(dispute()),
    truncated: z.array(z.string()),
  });

export const erasure = (): Schema<ErasureProgress> => z.object({ finished: z.boolean(), entriesChecked: z.number() });

const series = (): Schema<views.Series> =>
  z.object({ counts: z.array(z.number()), accuracy: z.enum(views.ACCURACIES) });

export const traffic = (): Schema<views.Traffic> =>
  z.object({
    from: z.string(),
    bucketMs: z.number(),
    received: series(),
    failedEvents: series(),
    failedDeliveries: series(),
  });

export const relayedEntry = (): Schema<views.RelayedEntry> =>
  z.object({ id: z.string(), receivedAt: z.string(), events: z.nullable(z.array(z.unknown())) });
