import type { OveragePrice } from "../wire/usage.ts";

/** Each started unit is charged whole. A unit may be a fraction, so the division is trusted to 15 digits only. */
export function overageCharge(overage: number, { unit, amount }: OveragePrice): number {
  const units = Math.ceil(Number((overage / unit).toPrecision(15)));
  return Math.round(units * amount);
}
