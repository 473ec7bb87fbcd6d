// A bank can fail a refund days after Stripe made it, when its caller has long stopped asking.

import { unreplacedFailures } from "../../../billing/selling/failed-refunds.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Table } from "../../../engine/store/tables.ts";
import { concernKey } from "../../../pipeline/records/pointers.ts";
import { payments } from "../../../pipeline/records/records.ts";
import { putAttention } from "../common/attention.ts";
import { type RefundIntent, refunds } from "./intents.ts";

/** By payment and kind of refund: the purchase or subscription that billhook has refunded from it. */
const refundTargets: Table<{ targetId: string | null }> = { kind: "refundTarget", blank: { targetId: null } };

export async function watchForFailure(commit: Commit, { kind, targetId, parts }: RefundIntent): Promise<void> {
  for (const { paymentId } of parts) await commit.update(refundTargets, `${paymentId} ${kind}`, { targetId });
}

export async function listFailedRefunds(commit: Commit): Promise<void> {
  for (const { id: paymentId, before, after } of commit.edits(payments)) {
    const [listed, failed] = [unreplacedFailures(before), unreplacedFailures(after)];
    for (const refundId of listed.keys()) {
      if (!failed.has(refundId)) commit.remove(concernKey("refund_unfinished", refundId));
    }
    for (const [refundId, kind] of failed) {
      if (listed.has(refundId)) continue;
      const { targetId } = await commit.peek(refundTargets, `${paymentId} ${kind}`);
      const intent = targetId ? (await commit.peek(refunds, targetId)).intents.at(-1) : undefined;
      if (!intent) continue;
      const detail = `${targetId}: the refund failed after Stripe made it. It will not be tried again`;
      putAttention(commit, refundId, { kind: "refund_unfinished", customerId: intent.customerId, detail }, commit.now);
    }
  }
}
