import * as z from "zod/mini";
import { isoFromMs } from "../../../billing/common/time.ts";
import { readEventDetail } from "../../../features/operations/event-detail.ts";
import { listEvents, replayEvent } from "../../../features/operations/events.ts";
import { readRelay } from "../../../features/operations/relay.ts";
import { EVENT_STATUSES } from "../../../features/operations/views.ts";
import { nextCursor, paging, text, time } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

export const eventRoutes = [
  route({
    method: "GET",
    path: "/v1/events",
    summary: "Stripe's events and what became of each, newest first. A filtered page may be short and still go on",
    openTo: "read",
    input: () => z.object({ status: z.optional(z.enum(EVENT_STATUSES)), ...paging() }),
    output: () => z.object({ events: z.array(schemas.event()), nextCursor: textOrNull() }),
    async handle({ status, limit, cursor }, context) {
      const page = await listEvents(context, status, { limit, after: cursor });
      return { events: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/events/:id",
    summary: "A Stripe event or a task: what Stripe sent, whose it is, its domain events, deliveries and follow-ups",
    openTo: "read",
    input: () => z.object({ id: text() }),
    output: () => z.object({ event: schemas.eventDetail() }),
    handle: async ({ id }, context) => ({ event: await readEventDetail(context, id) }),
  }),
  route({
    method: "POST",
    path: "/v1/events/:id/replay",
    summary: "Project an event again, which is harmless on a completed one. The task's own entry says how it went",
    status: 202,
    audit: { action: "event.replay" },
    input: () => z.object({ id: text() }),
    output: () => z.object({ taskId: z.string() }),
    handle: async ({ id }, context) => ({ taskId: await replayEvent(context, id) }),
  }),
  route({
    method: "GET",
    path: "/v1/relay",
    summary: "Domain events by ledger entry, oldest first, for billhook listen. Needs test mode and webhooks.devTunnel",
    input: () => z.object({ since: z.optional(time()), ...paging() }),
    output: () => z.object({ now: z.string(), entries: z.array(schemas.relayedEntry()), nextCursor: textOrNull() }),
    async handle({ since, limit, cursor }, context) {
      const now = context.clock.now();
      const page = await readRelay(context, since ?? now, { limit, after: cursor });
      return { now: isoFromMs(now), entries: page.rows, nextCursor: nextCursor(page) };
    },
  }),
];
