import * as z from "zod/mini";
import { listInvoices, listPurchases, listSubscriptions } from "../../../features/customers/lists.ts";
import { LISTS } from "../../../pipeline/records/pointers.ts";
import { customerId, nextCursor, type Paging, paging } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

const listInput = (
  name: "subscriptions" | "purchases" | "invoices",
): z.ZodMiniObject<Pick<Paging, keyof Paging> & Record<"customerId", z.ZodMiniString<string>>> => {
  const isPlace = (place: string): boolean =>
    place.startsWith(LISTS[name]) || (name === "subscriptions" && /^\d+$/.test(place));
  return z.object({ customerId: customerId(), ...paging(isPlace) });
};

export const listRoutes = [
  route({
    method: "GET",
    path: "/v1/subscriptions",
    summary: "A customer's subscriptions, those that grant first, then newest first",
    openTo: "token",
    input: () => listInput("subscriptions"),
    output: () => z.object({ subscriptions: z.array(outputs.subscription()), nextCursor: outputs.textOrNull() }),
    async handle({ cursor, ...request }, context) {
      const page = await listSubscriptions(context, { ...request, after: cursor });
      return { subscriptions: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/purchases",
    summary: "A customer's purchases, newest first",
    openTo: "token",
    input: () => listInput("purchases"),
    output: () => z.object({ purchases: z.array(outputs.purchase()), nextCursor: outputs.textOrNull() }),
    async handle({ cursor, ...request }, { store }) {
      const page = await listPurchases(store, { ...request, after: cursor });
      return { purchases: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/invoices",
    summary: "A customer's invoices, newest first",
    openTo: "token",
    input: () => listInput("invoices"),
    output: () => z.object({ invoices: z.array(outputs.invoice()), nextCursor: outputs.textOrNull() }),
    async handle({ cursor, ...request }, { store }) {
      const page = await listInvoices(store, { ...request, after: cursor });
      return { invoices: page.rows, nextCursor: nextCursor(page) };
    },
  }),
];
