import * as z from "zod/mini";
import { isoFromMs } from "../../../billing/common/time.ts";
import { ATTENTION_KINDS, dismiss, listAttention } from "../../../features/operations/attention.ts";
import { readTraffic } from "../../../features/operations/traffic.ts";
import { paging, text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const MAX_HOURS = 90 * 24;

export const overviewRoutes = [
  route({
    method: "GET",
    path: "/v1/attention",
    summary: "What needs a person, each with its remedy. The limit applies to each kind",
    input: () => z.object({ limit: paging().limit }),
    output: schemas.attention,
    async handle({ limit }, context) {
      const { items, truncated } = await listAttention(context, limit);
      return { items: items.map((item) => ({ ...item, since: isoFromMs(item.since) })), truncated };
    },
  }),
  route({
    method: "POST",
    path: "/v1/attention/dismiss",
    summary: "Take an item off the list until it changes. A failed event then stands as ignored",
    input: () => z.object({ kind: z.enum(ATTENTION_KINDS), subjectId: text() }),
    output: () => z.object({ kind: z.enum(ATTENTION_KINDS), subjectId: z.string() }),
    handle: (item, context) => dismiss(context, item.kind, item.subjectId).then(() => item),
  }),
  route({
    method: "GET",
    path: "/v1/traffic",
    summary: "Events received, and the failures that stand, in 24 buckets over the last hours",
    input: () =>
      z.object({ hours: z._default(z.coerce.number().check(z.multipleOf(1), z.minimum(1), z.maximum(MAX_HOURS)), 24) }),
    output: schemas.traffic,
    handle: ({ hours }, context) => readTraffic(context, hours),
  }),
];
