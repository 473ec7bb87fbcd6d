import { latest } from "../facts/history.ts";
import type { PaymentFacts } from "../payments/payment.ts";
import type { Refund } from "../wire/selling.ts";

/** The failed refunds that say what they were for, by Stripe's id, unless another refund has been made since. */
export function unreplacedFailures({ refunds }: PaymentFacts): Map<string, Refund["kind"]> {
  const standing = Object.values(refunds).filter(({ failedAt }) => failedAt === null);
  const lastMadeAt = Math.max(0, ...standing.map(({ history }) => latest(history).created));
  const failures = new Map<string, Refund["kind"]>();
  for (const [id, { history, failedAt }] of Object.entries(refunds)) {
    const { refundOf } = latest(history);
    if (refundOf && failedAt !== null && failedAt > lastMadeAt) failures.set(id, refundOf);
  }
  return failures;
}
