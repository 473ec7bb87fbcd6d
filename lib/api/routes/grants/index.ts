import * as z from "zod/mini";
import { type Catalogue, findProduct } from "../../../billing/catalogue/catalogue.ts";
import { type CustomerGrant, GRANT_STATUSES } from "../../../billing/wire/usage.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { createGrant, MAX_GRANTED, type NewGrant, revokeGrant } from "../../../features/usage/granting.ts";
import { GRANT_LIST, listGrants } from "../../../features/usage/grants.ts";
import { customerId, entitlement, nextCursor, paging, text, time } from "../../http/inputs.ts";
import { type Schema, textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

const MAX_REASON_LENGTH = 500;
const LISTED_AFTER_REVOKING = 25;

export const customerGrant = (): Schema<CustomerGrant> =>
  z.object({
    id: z.string(),
    customerId: z.string(),
    key: textOrNull(),
    amount: z.nullable(z.number()),
    productKey: textOrNull(),
    status: z.enum(GRANT_STATUSES),
    reason: textOrNull(),
    expiresAt: textOrNull(),
    revokedAt: textOrNull(),
    createdAt: z.string(),
  });

function checkSubject(catalogue: Catalogue, { key, amount, productKey }: NewGrant): void {
  if ((key === null) === (productKey === null)) throw new RefusedError("invalid", "Give either key or productKey");
  if (productKey !== null && !findProduct(catalogue, productKey)) {
    throw new RefusedError("not_found", `There is no product ${JSON.stringify(productKey)}`);
  }
  const type = key === null ? "product" : entitlement(catalogue, key).type;
  const needsAmount = type === "meter" || type === "limit";
  if (needsAmount && amount === null) throw new RefusedError("invalid", `amount: a grant of a ${type} needs one`);
  if (!needsAmount && amount !== null) throw new RefusedError("invalid", `amount: a grant of a ${type} takes none`);
}

export const grantRoutes = [
  route({
    method: "POST",
    path: "/v1/grants",
    summary: "Give a customer credits, a limit, a feature or a product, with no payment",
    openTo: "support",
    audit: { action: "grant.create", resourceId: (_, output) => output?.grant.id },
    input: () =>
      z.strictObject({
        customerId: customerId(),
        idempotencyKey: text(),
        key: z.optional(text()),
        amount: z.optional(z.int().check(z.positive(), z.maximum(MAX_GRANTED))),
        productKey: z.optional(text()),
        expiresAt: z.nullish(time()),
        reason: z.nullish(text(MAX_REASON_LENGTH)),
      }),
    output: () => z.object({ grant: customerGrant() }),
    async handle({ key = null, amount = null, productKey = null, expiresAt = null, reason = null, ...rest }, context) {
      const grant = { ...rest, key, amount, productKey, expiresAt, reason };
      checkSubject(context.settings.catalogue, grant);
      return { grant: await createGrant(context, grant) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/grants",
    summary: "A customer's grants, newest first",
    openTo: "read",
    input: () => z.object({ customerId: customerId(), ...paging((place) => place.startsWith(GRANT_LIST)) }),
    output: () => z.object({ grants: z.array(customerGrant()), nextCursor: textOrNull() }),
    async handle({ customerId, limit, cursor }, context) {
      const page = await listGrants(context, { customerId, limit, after: cursor });
      return { grants: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/grants/:id",
    summary: "Revoke a grant, which takes what is unspent of it. Also gives the customer's latest grants",
    openTo: "support",
    audit: { action: "grant.revoke", customerId: (input, output) => output?.grant.customerId ?? input.customerId },
    input: () =>
      z.object({ id: text(), customerId: z.optional(customerId()), reason: z.optional(text(MAX_REASON_LENGTH)) }),
    output: () => z.object({ grant: customerGrant(), grants: z.array(customerGrant()) }),
    async handle({ id, customerId }, context) {
      const grant = await revokeGrant(context, id, customerId);
      const { rows } = await listGrants(context, { customerId: grant.customerId, limit: LISTED_AFTER_REVOKING });
      return { grant, grants: rows };
    },
  }),
];
