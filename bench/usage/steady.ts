import { ENTRIES_KEPT, TRIM_AT } from "../../lib/features/usage/receipts.ts";

/** One spend in this many writes the receipts of them all. */
export const SPENDS_PER_TRIM = TRIM_AT - ENTRIES_KEPT;

/**
 * Spends until each meter has receipts, and stops each at another point between two trims. One more spend for each of
 * a multiple of `SPENDS_PER_TRIM` customers then costs what it does in the long run.
 */
export async function fillJournals(
  spend: (customerId: string) => Promise<unknown>,
  customerIds: readonly string[],
): Promise<void> {
  for (const [n, customerId] of customerIds.entries()) {
    for (let spends = 0; spends < TRIM_AT + (n % SPENDS_PER_TRIM); spends++) await spend(customerId);
  }
}
