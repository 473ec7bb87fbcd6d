// What `has` means: a limit or a meter is on while there is some of it to use.
import { hasFeature, limitOf } from "../access/access.ts";
import type { Holdings } from "../access/holdings.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { own } from "../common/collections.ts";
import { type Meter, spendable } from "./meter.ts";

/** `meter` is the customer's, if the key is that of a meter. */
export function has(
  catalogue: Catalogue,
  holdings: Holdings,
  meter: Meter | undefined,
  key: string,
  now: number,
): boolean {
  if (meter) return spendable(meter) > 0;
  if (own(catalogue.entitlements, key)?.type === "limit") return limitOf(catalogue, holdings, key, now).limit > 0;
  return hasFeature(catalogue, holdings, key, now);
}
