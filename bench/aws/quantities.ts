// Quantities that AWS bills, and their cost.
import { sum } from "../../lib/billing/common/collections.ts";
import { type Meter, PRICES } from "./prices.ts";

export type Usage = Partial<Record<Meter, number>>;

export const MILLION = 1e6;

export const metersIn = (...usages: Usage[]): Meter[] =>
  (Object.keys(PRICES) as Meter[]).filter((meter) => usages.some((usage) => usage[meter]));

export const scaled = (usage: Usage, factor: number): Usage =>
  Object.fromEntries(metersIn(usage).map((meter) => [meter, (usage[meter] ?? 0) * factor]));

export const added = (...usages: Usage[]): Usage =>
  Object.fromEntries(metersIn(...usages).map((meter) => [meter, sum(usages.map((usage) => usage[meter] ?? 0))]));

export const costOf = (usage: Usage, free: Usage = {}): number =>
  sum(metersIn(usage).map((meter) => Math.max(0, (usage[meter] ?? 0) - (free[meter] ?? 0)) * PRICES[meter]));
