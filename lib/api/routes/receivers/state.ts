import * as z from "zod/mini";
import { readSending, startCustomerSending, startSending } from "../../../features/receivers/send-state.ts";
import { customerId, text } from "../../http/inputs.ts";
import { route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

export const stateRoutes = [
  route({
    method: "POST",
    path: "/v1/webhook-endpoints/:id/send-state",
    summary: "Send a receiver the present state of every customer, as snapshots",
    status: 202,
    audit: { action: "receiver.send_state" },
    // Strict, because a customerId that was ignored would send everyone's.
    input: () => z.strictObject({ id: text() }),
    output: () => z.object({ sending: schemas.sending() }),
    handle: async ({ id }, context) => ({ sending: await startSending(context, id) }),
  }),
  route({
    method: "GET",
    path: "/v1/webhook-endpoints/:id/send-state",
    summary: "How far the latest sending of the present state has come, or null if there has been none",
    openTo: "read",
    input: () => z.object({ id: text() }),
    output: () => z.object({ sending: z.nullable(schemas.sending()) }),
    handle: async ({ id }, { store }) => ({ sending: await readSending(store, id) }),
  }),
  route({
    method: "POST",
    path: "/v1/customers/send-state",
    summary: "Send a customer's present state, as snapshots, to one receiver or to all",
    status: 202,
    openTo: "support",
    audit: { action: "customer.send_state" },
    input: () => z.strictObject({ customerId: customerId(), endpointId: z.optional(text()) }),
    output: () => z.object({ taskId: z.string(), endpointIds: z.array(z.string()) }),
    handle: (input, context) => startCustomerSending(context, input.customerId, input.endpointId),
  }),
];
