import * as z from "zod/mini";
import { RefusedError } from "../../../engine/refusals.ts";
import { listDeliveries, type Period, showDelivery } from "../../../features/receivers/deliveries.ts";
import {
  type Repair,
  repairDeliveries,
  repairDelivery,
  resendDeliveries,
} from "../../../features/receivers/repairs.ts";
import { DELIVERY_STATUSES, type Selection } from "../../../features/receivers/views.ts";
import { nextCursor, paging, text, time } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { type RouteOf, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

type Choice = { deliveryId?: string | undefined; endpointId?: string | undefined };
type SentChoice = Choice & { since?: string | undefined; until?: string | undefined };
type RepairRoute<Name extends Repair> = RouteOf<
  "POST",
  `/v1/deliveries/${Name}`,
  Choice & Period,
  Selection,
  SentChoice
>;

const repairRoute = <Name extends Repair>(repair: Name, summary: string): RepairRoute<Name> => ({
  method: "POST",
  path: `/v1/deliveries/${repair}`,
  summary,
  status: 202,
  audit: { action: `delivery.${repair}`, resourceId: ({ deliveryId, endpointId }) => deliveryId ?? endpointId },
  // Strict, because a misspelt bound would widen the choice.
  input: () =>
    z.strictObject({
      deliveryId: z.optional(text()),
      endpointId: z.optional(text()),
      since: z.optional(time()),
      until: z.optional(time()),
    }),
  output: schemas.selection,
  handle({ deliveryId, endpointId, ...period }, context): Promise<Selection> {
    if (endpointId && !deliveryId) return repairDeliveries(context, repair, endpointId, period);
    if (deliveryId && !endpointId && !Object.keys(period).length) return repairDelivery(context, repair, deliveryId);
    throw new RefusedError("invalid", "Give either deliveryId, or endpointId with an optional since and until");
  },
});

export const deliveryRoutes = [
  route({
    method: "GET",
    path: "/v1/deliveries",
    summary: "Deliveries with their attempts, newest first. A filtered page may be short and still go on",
    openTo: "read",
    input: () =>
      z.object({
        status: z.optional(z.enum(DELIVERY_STATUSES)),
        endpointId: z.optional(text()),
        since: z.optional(time()),
        until: z.optional(time()),
        ...paging(),
      }),
    output: () => z.object({ deliveries: z.array(schemas.delivery()), nextCursor: textOrNull() }),
    async handle({ limit, cursor, ...filter }, { store }) {
      const page = await listDeliveries(store, filter, { limit, after: cursor });
      return { deliveries: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/deliveries/:id",
    summary: "A delivery with its attempts, and the body that is sent",
    openTo: "read",
    input: () => z.object({ id: text() }),
    output: () => z.object({ delivery: schemas.delivery(), body: textOrNull() }),
    handle: ({ id }, { store }) => showDelivery(store, id),
  }),
  repairRoute(
    "replay",
    "Start a new round of attempts: for one delivery, failed or delivered, or for a receiver's failed ones between since and until",
  ),
  repairRoute("discard", "Give up for good on one failed delivery, or on a receiver's between since and until"),
  route({
    method: "POST",
    path: "/v1/deliveries/resend",
    summary: "Send a receiver again the events between since and until that it has taken",
    status: 202,
    audit: { action: "delivery.resend", resourceId: ({ endpointId }) => endpointId },
    input: () => z.strictObject({ endpointId: text(), since: time(), until: z.optional(time()) }),
    output: () => z.object({ taskId: z.string() }),
    handle: async ({ endpointId, ...period }, context) => ({
      taskId: await resendDeliveries(context, endpointId, period),
    }),
  }),
];
