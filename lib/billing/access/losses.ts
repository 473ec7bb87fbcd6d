// What a customer would lose by going from one access to another.
import { own } from "../common/collections.ts";
import type { Access } from "./access.ts";

export interface Loss {
  key: string;
  before: boolean | number;
  /** Null when the entitlement itself is gone. */
  after: boolean | number | null;
}

function amountOf(held: Access[string]): boolean | number {
  if (typeof held === "boolean") return held;
  return "limit" in held ? held.limit : held.included + held.credits;
}

export function lossesBetween(was: Access, is: Access): Loss[] {
  return Object.entries(was).flatMap(([key, held]): Loss[] => {
    const kept = own(is, key);
    const before = amountOf(held);
    const after = kept === undefined ? null : amountOf(kept);
    return Number(after) < Number(before) ? [{ key, before, after }] : [];
  });
}
