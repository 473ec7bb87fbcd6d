// Credits with no end are one total, so these work out one purchase's or grant's share of it.
import { compareText, own } from "../common/collections.ts";

/** What one of a purchase's earlier owners spent of its lasting credits on a meter. */
export interface EarlierSpend {
  /** Format 1 kept one amount under the meter's key, and not who spent it. That stays with the purchase's owner. */
  customerId: string | null;
  amount: number;
}

/** The name under which a purchase's record keeps such an amount. */
export const nameOfSpend = (key: string, customerId: string): string => JSON.stringify([key, customerId]);

/** The customers who had a purchase before, and spent of it on a meter. */
export function earlierSpenders(spent: Record<string, number> | undefined, key: string): string[] {
  return paidSpends(spent, key, 0).flatMap(({ customerId }) => customerId ?? []);
}

/** Those spends, as far as the purchase is still paid for. The rest is owed by whoever spent it. */
export function paidSpends(spent: Record<string, number> | undefined, key: string, paidFor: number): EarlierSpend[] {
  const ofFormat1 = own(spent, key) ?? 0;
  const spends: EarlierSpend[] = [{ customerId: null, amount: ofFormat1 }];
  let left = Math.max(0, paidFor - ofFormat1);
  const named = Object.entries(spent ?? {}).filter(([name]) => name.startsWith(`[${JSON.stringify(key)},`));
  for (const [name, some] of named.sort(([a], [b]) => compareText(a, b))) {
    const [, customerId] = JSON.parse(name) as [string, string];
    const amount = Math.min(left, some);
    left -= amount;
    spends.push({ customerId, amount });
  }
  return spends;
}

/** Lasting credits are spent oldest first, so what is left belongs to the newest. */
export function unspentOf(amount: number, left: number, grantedLater: number): number {
  return Math.max(0, Math.min(amount, left - grantedLater));
}
