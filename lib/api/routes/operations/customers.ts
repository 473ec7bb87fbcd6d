// A customer's id is any text, so it travels in the query or the body.
import * as z from "zod/mini";
import { RefusedError } from "../../../engine/store/errors.ts";
import type { Store } from "../../../engine/store/store.ts";
import { customerView } from "../../../features/customers/view.ts";
import { eraseCustomer } from "../../../features/erasure/erase.ts";
import { erasureProgress } from "../../../features/erasure/progress.ts";
import { findCustomerId, reportOn } from "../../../features/operations/customer-report.ts";
import { readTimeline } from "../../../features/operations/timeline.ts";
import type { ErasureView } from "../../../features/operations/views.ts";
import { customerId, nextCursor, paging } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

async function erasureOf(store: Store, id: string): Promise<ErasureView> {
  const progress = await erasureProgress(store, id);
  if (progress) return progress;
  throw new RefusedError("not_found", "No erasure of this customer has been asked for");
}

export const customerReportRoutes = [
  route({
    method: "GET",
    path: "/v1/customers/report",
    summary: "A customer's state, concerns, and where each entitlement comes from. A Stripe id finds its owner",
    input: () => z.object({ customerId: customerId() }),
    output: schemas.customerReport,
    async handle({ customerId: given }, context) {
      const id = await findCustomerId(context.store, given);
      const { record, ...report } = await reportOn(context, id);
      return { customer: customerView(id, record), ...report };
    },
  }),
  route({
    method: "GET",
    path: "/v1/customers/timeline",
    summary: "What changed a customer, newest first: each Stripe event, its domain events and their attempts",
    input: () => z.object({ customerId: customerId(), ...paging() }),
    output: () => z.object({ events: z.array(schemas.trail()), nextCursor: textOrNull() }),
    async handle({ customerId, limit, cursor }, { store }) {
      const page = await readTimeline(store, customerId, { limit, after: cursor });
      return { events: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "POST",
    path: "/v1/customers/erasure",
    summary: "Erase a customer's personal data for good. Ids, amounts and access stay",
    status: 202,
    input: () => z.object({ customerId: customerId() }),
    output: schemas.erasure,
    handle: ({ customerId }, context) =>
      eraseCustomer(context, customerId).then(() => erasureOf(context.store, customerId)),
  }),
  route({
    method: "GET",
    path: "/v1/customers/erasure",
    summary: "How far a customer's erasure has come",
    input: () => z.object({ customerId: customerId() }),
    output: schemas.erasure,
    handle: ({ customerId }, { store }) => erasureOf(store, customerId),
  }),
];
