import * as z from "zod/mini";
import { DESTINATION_KINDS } from "../../../billing/catalogue/destinations.ts";
import { EVENT_TYPES } from "../../../billing/wire/wire.ts";
import type { Count } from "../../../engine/store/bounded.ts";
import * as views from "../../../features/receivers/views.ts";
import { eventFilter, type Schema, type Shape, textOrNull } from "../../http/outputs.ts";

const count = (): Shape<Count> => ({ count: z.number(), capped: z.boolean() });

export const delivery = (): Schema<views.DeliveryView> =>
  z.object({
    id: z.string(),
    endpointId: z.string(),
    url: textOrNull(),
    recipient: textOrNull(),
    paused: z.boolean(),
    entryId: textOrNull(),
    eventId: z.string(),
    type: z.enum(EVENT_TYPES),
    customerId: textOrNull(),
    status: z.enum(views.DELIVERY_STATUSES),
    round: z.number(),
    createdAt: z.string(),
    nextAttemptAt: textOrNull(),
    attempts: z.array(
      z.object({
        at: z.string(),
        statusCode: z.nullable(z.number()),
        durationMs: z.number(),
        error: textOrNull(),
        response: textOrNull(),
        round: z.number(),
      }),
    ),
  });

export const selection = (): Schema<views.Selection> => z.object({ ...count(), last: z.nullable(delivery()) });

export const sending = (): Schema<views.StateSending> =>
  z.object({ startedAt: z.string(), customers: z.number(), finishedAt: textOrNull() });

export const receiver = (): Schema<views.ReceiverView> =>
  z.object({
    id: z.string(),
    kind: z.enum(["http", ...DESTINATION_KINDS, "mail"]),
    url: z.string(),
    status: z.enum(["active", "paused"]),
    state: z.enum(views.RECEIVER_STATES),
    events: eventFilter(),
    description: textOrNull(),
    declared: z.boolean(),
    rotating: z.boolean(),
    createdAt: z.string(),
    failingSince: textOrNull(),
    lastError: textOrNull(),
    open: z.object(count()),
    due: z.object(count()),
    failed: z.object(count()),
  });
