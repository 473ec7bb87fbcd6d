// Fields that several routes take.
import * as z from "zod/mini";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import type { EntitlementDefinition } from "../../billing/catalogue/config.ts";
import { own } from "../../billing/common/collections.ts";
import { isCustomerId, MAX_CUSTOMER_ID_LENGTH } from "../../billing/customers/ownership.ts";
import { RefusedError } from "../../engine/refusals.ts";
import type { Page } from "../../engine/store/reading.ts";
import { MAX_SORT_KEY_BYTES } from "../../engine/store/store.ts";

export const customerId = (): z.ZodMiniString<string> =>
  z.string().check(z.refine(isCustomerId, `expected text of 1 to ${MAX_CUSTOMER_ID_LENGTH} characters`));

export const text = (maxLength = 255): z.ZodMiniString<string> =>
  z.string().check(z.minLength(1), z.maxLength(maxLength));

const DEFAULT_PAGE = 25;
const MAX_PAGE = 100;

export interface Paging {
  limit: z.ZodMiniDefault<z.ZodMiniNumber<unknown>>;
  /** Once parsed, the place to resume after. */
  cursor: z.ZodMiniOptional<z.ZodMiniType<string, string>>;
}

const FOREIGN_CURSOR = "expected a nextCursor from an earlier page of this list";

/** `isPlace` tells this list's cursors from those of others. */
export const paging = (isPlace: (place: string) => boolean = () => true): Paging => ({
  limit: z._default(z.coerce.number().check(z.int(), z.minimum(1), z.maximum(MAX_PAGE)), DEFAULT_PAGE),
  cursor: z.optional(
    z
      .pipe(
        z.string().check(z.regex(/^c_[\w-]{2,1400}$/, FOREIGN_CURSOR)),
        z.transform((cursor) => Buffer.from(cursor.slice(2), "base64url").toString()),
      )
      .check(z.refine((place) => Buffer.byteLength(place) <= MAX_SORT_KEY_BYTES && isPlace(place), FOREIGN_CURSOR)),
  ),
});

export const nextCursor = ({ next }: Pick<Page<unknown>, "next">): string | null =>
  next === undefined ? null : `c_${Buffer.from(next).toString("base64url")}`;

export function entitlement(
  catalogue: Catalogue,
  key: string,
  type?: EntitlementDefinition["type"],
): EntitlementDefinition {
  const definition = own(catalogue.entitlements, key);
  if (!definition) throw new RefusedError("not_found", `There is no entitlement ${JSON.stringify(key)}`);
  if (type && definition.type !== type) {
    throw new RefusedError("invalid", `${JSON.stringify(key)} is a ${definition.type}, not a ${type}`);
  }
  return definition;
}

/** A time in ISO 8601, read as epoch milliseconds. */
export const time = (): z.ZodMiniType<number, string> =>
  z.pipe(
    z.iso.datetime({ offset: true, error: "expected a time such as 2026-01-31T09:00:00Z" }),
    z.transform((text) => Date.parse(text)),
  );
