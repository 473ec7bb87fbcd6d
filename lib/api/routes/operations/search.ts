import * as z from "zod/mini";
import { findProduct, UNKNOWN_PRODUCT } from "../../../billing/catalogue/catalogue.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { isCustomerPlace, listCustomers } from "../../../features/search/customers.ts";
import { findById } from "../../../features/search/ids.ts";
import { type ListedCustomer, MATCH_KINDS, type Match, STANDINGS } from "../../../features/search/views.ts";
import { nextCursor, paging, text } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { type Schema, textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

/** The longest that an email can be. */
const MAX_QUERY_LENGTH = 320;

const listedCustomer = (): Schema<ListedCustomer> =>
  z.intersection(outputs.customer(), z.object({ planKey: textOrNull(), status: z.nullable(z.enum(STANDINGS)) }));

const match = (): Schema<Match> => z.object({ kind: z.enum(MATCH_KINDS), id: z.string(), customerId: textOrNull() });

export const searchRoutes = [
  route({
    method: "GET",
    path: "/v1/customers",
    summary: "Customers, by plan, by status, or by q: an email, the start of a name, or any id of theirs",
    openTo: "read",
    // Strict, because a misspelt filter would list everyone.
    input: () =>
      z.strictObject({
        q: z.optional(text(MAX_QUERY_LENGTH)),
        plan: z.optional(text()),
        status: z.optional(z.enum(STANDINGS)),
        ...paging(isCustomerPlace),
      }),
    output: () => z.object({ customers: z.array(listedCustomer()), nextCursor: textOrNull() }),
    async handle({ limit, cursor, ...filter }, context) {
      const { plan } = filter;
      if (plan && plan !== UNKNOWN_PRODUCT && !findProduct(context.settings.catalogue, plan)) {
        throw new RefusedError("invalid", `plan: the catalogue has no product ${JSON.stringify(plan)}`);
      }
      const page = await listCustomers(context, filter, { limit, after: cursor });
      return { customers: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/search",
    summary: "What an id names, and whose it is. It takes the app's ids, Stripe's and billhook's own",
    openTo: "read",
    input: () => z.object({ id: text(MAX_QUERY_LENGTH) }),
    output: () => z.object({ match: z.nullable(match()) }),
    handle: async ({ id }, context) => ({ match: await findById(context, id) }),
  }),
];
