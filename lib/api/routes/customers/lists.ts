import * as z from "zod/mini";
import type { Page } from "../../../engine/store/reading.ts";
import type { Store } from "../../../engine/store/store.ts";
import { type ListRequest, listInvoices, listPurchases, listSubscriptions } from "../../../features/customers/lists.ts";
import { LISTS } from "../../../pipeline/records/pointers.ts";
import { customerId, nextCursor, paging } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { type Route, route } from "../../http/route.ts";

function list<Snapshot>(
  name: "subscriptions" | "purchases" | "invoices",
  order: string,
  snapshot: () => z.ZodMiniType<Snapshot>,
  read: (store: Store, request: ListRequest) => Promise<Page<Snapshot>>,
): Route {
  const isPlace = (place: string): boolean =>
    place.startsWith(LISTS[name]) || (name === "subscriptions" && /^\d+$/.test(place));
  return route({
    method: "GET",
    path: `/v1/${name}`,
    summary: `A customer's ${name}, ${order}`,
    input: () => z.object({ customerId: customerId(), ...paging(isPlace) }),
    output: (): z.ZodMiniType<object> => z.object({ [name]: z.array(snapshot()), nextCursor: outputs.textOrNull() }),
    async handle({ cursor, ...request }, { store }) {
      const page = await read(store, { ...request, after: cursor });
      return { [name]: page.rows, nextCursor: nextCursor(page) };
    },
  });
}

export const listRoutes = [
  list("subscriptions", "those that grant first, then newest first", outputs.subscription, listSubscriptions),
  list("purchases", "newest first", outputs.purchase, listPurchases),
  list("invoices", "newest first", outputs.invoice, listInvoices),
];
