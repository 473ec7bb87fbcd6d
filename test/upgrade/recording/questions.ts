// What is asked of both releases.

/** Nothing happens to these after the store was recorded, and the upgrade leaves their access alone. */
export const UNDISTURBED = [
  "steady",
  "trial",
  "legacy",
  "overage",
  "pack_next_owner",
  "refunded",
  "opening",
  "canceled",
  "briefly_past_due",
  "free_user",
  "erased",
  "unknown_price",
];

/** Keeps their access, and loses the Stripe customer that the app gave to another. */
export const UNLINKED = ["pack_first_owner"];

/** Work was under way for these. */
export const IN_PROGRESS = ["in_flight", "unprojected", "spender", "linked", "line_items", "backfilled", "half_erased"];

/** Format 1 gave these the wrong access. */
export const CORRECTED = ["chargeback", "overdue", "ended", "add_on"];

export const questionsAbout = (customerId: string): string[] =>
  [
    "entitlements/sso/has",
    "entitlements/exports/has",
    "entitlements/seats/limit",
    "usage/api-calls/balance",
    "usage/api-calls/periods",
    "usage/storage/balance",
    "subscriptions",
    "purchases",
    "invoices",
  ].map((path) => `/v1/${path}?customerId=${customerId}`);

export async function ask({ ok }, customerIds: string[]): Promise<Record<string, unknown>> {
  const answers = {};
  for (const path of customerIds.flatMap(questionsAbout)) answers[path] = await ok("GET", path);
  return answers;
}
