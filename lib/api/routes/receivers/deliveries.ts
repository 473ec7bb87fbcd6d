import * as z from "zod/mini";
import { readSingleton } from "../../../engine/singletons.ts";
import { RefusedError } from "../../../engine/store/errors.ts";
import { listDeliveries, readDelivery, viewOfDelivery } from "../../../features/receivers/deliveries.ts";
import { type Repair, repairDeliveries, repairDelivery } from "../../../features/receivers/repairs.ts";
import { DELIVERY_STATUSES } from "../../../features/receivers/views.ts";
import { receivers } from "../../../pipeline/delivery/receivers.ts";
import { nextCursor, paging, text, time } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { type Route, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const repairRoute = (repair: Repair, summary: string): Route =>
  route({
    method: "POST",
    path: `/v1/deliveries/${repair}`,
    summary: `${summary}: one delivery, or a receiver's whose events lie between since and until`,
    status: 202,
    // Strict, because a misspelt bound would widen the choice.
    input: () =>
      z.strictObject({
        deliveryId: z.optional(text()),
        endpointId: z.optional(text()),
        since: z.optional(time()),
        until: z.optional(time()),
      }),
    output: schemas.selection,
    handle({ deliveryId, endpointId, ...period }, context) {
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
    summary: "A delivery with its attempts",
    input: () => z.object({ id: text() }),
    output: () => z.object({ delivery: schemas.delivery() }),
    async handle({ id }, { store }) {
      const [{ data }, all] = await Promise.all([readDelivery(store, id), readSingleton(store, receivers)]);
      return { delivery: viewOfDelivery(data, all) };
    },
  }),
  repairRoute("replay", "Start a new round of attempts for what failed"),
  repairRoute("discard", "Give up on what failed, for good"),
];
