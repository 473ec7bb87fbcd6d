// A refund is stored before Stripe is asked for it, so that whoever comes next can finish it and nobody repeats it.

import { own, sum } from "../../../billing/common/collections.ts";
import { localId } from "../../../billing/common/digest.ts";
import { isoFromMs } from "../../../billing/common/time.ts";
import { overallStatus, type RefundPart } from "../../../billing/selling/refunds.ts";
import type { Refund, RefundMode } from "../../../billing/wire/selling.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecord, type Table } from "../../../engine/store/tables.ts";
import { concernKey } from "../../../pipeline/records/pointers.ts";
import { payments } from "../../../pipeline/records/records.ts";
import { putAttention } from "../common/attention.ts";

export interface Outcome {
  status: Refund["status"];
  stripeRefundId: string | null;
  error: string | null;
}

export interface IntendedPart extends RefundPart {
  /** Null until Stripe has made or refused it. */
  outcome: Outcome | null;
}

export interface AskedRefund {
  id: string;
  kind: Refund["kind"];
  /** billhook's id of the purchase or subscription. */
  targetId: string;
  customerId: string;
  idempotencyKey: string;
  mode: RefundMode;
  /** It may be personal, so it is kept only until Stripe has it. */
  reason: string | null;
}

export interface RefundPlan {
  parts: RefundPart[];
  currency: string;
  effectiveAt: number;
  endsPurchase?: boolean;
}

export interface RefundIntent extends AskedRefund, RefundPlan {
  createdAt: number;
  parts: IntendedPart[];
}

/** A refund whose subscription is being ended. Its amount is known only after that. */
export interface Ending {
  asked: AskedRefund;
  stripeSubscriptionId: string;
  since: number;
  /** By Stripe's clock. A later end is not this refund's doing. */
  endsBy: number;
}

/**
 * By `targetId`, so that two refunds of one thing cannot be started at once. A refund enters and leaves attention only
 * in a commit that holds this record, so a write that lands late cannot bring an item back.
 */
export const refunds: Table<{ intents: RefundIntent[]; ending: Ending | null }> = {
  kind: "refunds",
  blank: { intents: [], ending: null },
};

export function listRefund(commit: Commit, asked: AskedRefund, trouble: string, since: number): void {
  const { id, customerId, targetId } = asked;
  putAttention(commit, id, { kind: "refund_unfinished", customerId, detail: `${targetId}: ${trouble}` }, since);
}

const unlistRefund = (commit: Commit, { id }: AskedRefund): void => commit.remove(concernKey("refund_unfinished", id));

export async function setEnding(commit: Commit, targetId: string, ending: Ending | null): Promise<void> {
  const { ending: earlier } = await commit.read(refunds, targetId);
  if (earlier) unlistRefund(commit, earlier.asked);
  await commit.update(refunds, targetId, { ending });
}

const wasRefused = ({ parts }: RefundIntent): boolean =>
  parts.some(({ outcome }) => outcome !== null && outcome.stripeRefundId === null);

export const isUnsent = ({ parts }: RefundIntent): boolean => parts.some(({ outcome }) => outcome === null);

/** Even a refund that has succeeded can fail later, which its event tells. */
export async function hasFailed(store: ReadStore, { outcome, paymentId }: IntendedPart): Promise<boolean> {
  if (outcome?.status === "failed" || outcome?.status === "canceled") return true;
  if (!outcome?.stripeRefundId) return false;
  const payment = await readRecord(store, payments, paymentId);
  return Boolean(own(payment.refunds, outcome.stripeRefundId)?.failedAt);
}

/** A refusal never replaces a refund that Stripe has made. */
export async function recordOutcome(
  commit: Commit,
  { id, targetId }: RefundIntent,
  index: number,
  outcome: Outcome,
): Promise<RefundIntent> {
  const { intents } = await commit.read(refunds, targetId);
  const known = intents.find((intent) => intent.id === id) as RefundIntent;
  const part = known.parts[index] as IntendedPart;
  if (part.outcome?.stripeRefundId && !outcome.stripeRefundId) return known;
  const recorded = { ...known, parts: known.parts.with(index, { ...part, outcome }) };
  const next = isUnsent(recorded) ? recorded : { ...recorded, reason: null };
  if (isUnsent(known) && !isUnsent(next) && !wasRefused(next)) {
    for (const settled of [next, ...intents.filter(wasRefused)]) unlistRefund(commit, settled);
  }
  await commit.update(refunds, targetId, { intents: intents.map((intent) => (intent === known ? next : intent)) });
  return next;
}

/** Of a refund that spans several payments, it names the newest. */
export function refundView(intent: RefundIntent, reason: string | undefined): Refund {
  const { id, customerId, kind, targetId, mode, currency, idempotencyKey, parts } = intent;
  const { paymentId, stripeInvoiceId, outcome } = parts[0] as IntendedPart;
  const error = parts.find((part) => part.outcome?.error)?.outcome?.error;
  return {
    id,
    customerId,
    kind,
    mode,
    status: overallStatus(parts.map((part) => part.outcome?.status ?? "pending")),
    amount: sum(parts.map(({ amount }) => amount)),
    currency,
    idempotencyKey,
    effectiveAt: isoFromMs(intent.effectiveAt),
    ...(kind === "purchase" ? { purchaseId: targetId } : { subscriptionId: targetId }),
    ...(stripeInvoiceId && { invoiceId: localId("inv", stripeInvoiceId) }),
    ...(outcome?.stripeRefundId && { stripeRefundId: outcome.stripeRefundId }),
    ...(paymentId.startsWith("pi_") && { stripePaymentIntentId: paymentId }),
    ...(reason && { reason }),
    ...(error && { error }),
  };
}
