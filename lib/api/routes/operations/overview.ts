import * as z from "zod/mini";
import { ATTENTION_KINDS, dismiss, listAttention, viewOfItem } from "../../../features/operations/attention.ts";
import { readTraffic } from "../../../features/operations/traffic.ts";
import { paging, text } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const MAX_HOURS = 90 * 24;

export const overviewRoutes = [
  route({
    method: "GET",
    path: "/v1/attention",
    summary: "What needs a person, each with its remedy. The limit applies to each kind",
    openTo: "read",
    input: () => z.object({ limit: paging().limit }),
    output: schemas.attention,
    async handle({ limit }, context) {
      const { items, truncated } = await listAttention(context, limit);
      return { items: items.map(viewOfItem), truncated };
    },
  }),
  route({
    method: "POST",
    path: "/v1/attention/dismiss",
    summary: "Take an item off the list until it changes. A failed event then stands as ignored",
    openTo: "support",
    audit: {
      action: "attention.dismiss",
      resourceId: ({ subjectId }) => subjectId,
      customerId: (_, output) => output?.customerId ?? undefined,
    },
    input: () => z.object({ kind: z.enum(ATTENTION_KINDS), subjectId: text() }),
    output: () => z.object({ kind: z.enum(ATTENTION_KINDS), subjectId: z.string(), customerId: textOrNull() }),
    handle: async (item, context) => ({ ...item, customerId: await dismiss(context, item.kind, item.subjectId) }),
  }),
  route({
    method: "GET",
    path: "/v1/traffic",
    summary: "Events received, and the failures that stand, in 24 buckets over the last hours",
    openTo: "read",
    input: () =>
      z.object({ hours: z._default(z.coerce.number().check(z.multipleOf(1), z.minimum(1), z.maximum(MAX_HOURS)), 24) }),
    output: schemas.traffic,
    handle: ({ hours }, context) => readTraffic(context, hours),
  }),
];
