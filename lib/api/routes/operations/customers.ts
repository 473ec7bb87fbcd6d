// A customer's id is any text, so it travels in the query or the body.

import * as z from "zod/mini";
import { RefusedError } from "../../../engine/refusals.ts";
import type { Store } from "../../../engine/store/store.ts";
import { eraseCustomer } from "../../../features/erasure/erase.ts";
import type { ErasureProgress } from "../../../features/erasure/progress.ts";
import { erasureProgress } from "../../../features/erasure/progress.ts";
import { reportOn } from "../../../features/operations/customer-report.ts";
import { readTimeline } from "../../../features/operations/timeline.ts";
import { findById } from "../../../features/search/ids.ts";
import { customerId, nextCursor, paging } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const LISTED = 10;

async function erasureOf(store: Store, id: string): Promise<ErasureProgress> {
  const progress = await erasureProgress(store, id);
  if (progress) return progress;
  throw new RefusedError("not_found", "No erasure of this customer has been asked for");
}

export const customerReportRoutes = [
  route({
    method: "GET",
    path: "/v1/customers/report",
    summary: "A customer's state, what needs attention, and where each entitlement comes from. Any id finds its owner",
    openTo: "read",
    input: () => z.object({ customerId: customerId(), limit: z.prefault(paging().limit, LISTED) }),
    output: schemas.customerReport,
    async handle({ customerId: id, limit }, context) {
      const match = await findById(context, id);
      return reportOn(context, match?.customerId ?? id, limit);
    },
  }),
  route({
    method: "GET",
    path: "/v1/customers/timeline",
    summary: "What changed a customer, newest first: each Stripe event, its domain events and their attempts",
    openTo: "read",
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
    audit: { action: "customer.erase" },
    input: () => z.object({ customerId: customerId() }),
    output: schemas.erasure,
    async handle({ customerId }, context) {
      await eraseCustomer(context, customerId);
      return erasureOf(context.store, customerId);
    },
  }),
  route({
    method: "GET",
    path: "/v1/customers/erasure",
    summary: "How far a customer's erasure has come",
    openTo: "read",
    input: () => z.object({ customerId: customerId() }),
    output: schemas.erasure,
    handle: ({ customerId }, { store }) => erasureOf(store, customerId),
  }),
];
