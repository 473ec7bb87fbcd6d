// Sends the parts of a stored refund to Stripe, each exactly once. `billing/selling/retries.ts` says how.

import type Stripe from "stripe";
import { own } from "../../../billing/common/collections.ts";
import { MANAGED } from "../../../billing/common/managed.ts";
import { openWindow, PATIENCE_MS } from "../../../billing/selling/retries.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import type { Clock } from "../../../engine/ports.ts";
import { timed } from "../../../engine/stripe-time.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { importObject } from "../../../pipeline/projection/tasks.ts";
import { concernKey } from "../../../pipeline/records/pointers.ts";
import { putAttention } from "../common/attention.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf } from "../common/stripe-calls.ts";
import { type IntendedPart, isUnsent, type Outcome, type RefundIntent, recordOutcome, refunds } from "./intents.ts";

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    finishRefund: { targetId: string; refundId: string; isListed?: true };
  }
}

export type Sent =
  | { result: "made"; refund: Stripe.Refund; readAt: number }
  | { result: "refused"; summary: string }
  /** It is unknown whether Stripe made it. `error` is the client's, when the key is at fault. */
  | { result: "later"; summary: string; keyError?: unknown };

const paymentOf = ({ paymentId }: IntendedPart): { payment_intent: string } | { charge: string } =>
  paymentId.startsWith("pi_") ? { payment_intent: paymentId } : { charge: paymentId };

async function lookUp(stripe: Stripe, clock: Clock, part: IntendedPart, partId: string): Promise<Sent | null> {
  let after: string | undefined;
  do {
    const [page, readAt] = await timed(clock, () =>
      stripe.refunds.list({ ...paymentOf(part), limit: 100, starting_after: after }),
    );
    const refund = page.data.find(({ metadata }) => metadata?.billhook_refund === partId);
    if (refund) return { result: "made", refund, readAt };
    after = page.has_more ? page.data.at(-1)?.id : undefined;
  } while (after);
  return null;
}

/** `isNew` says that the caller has just stored the intent, so Stripe cannot have it yet under another key. */
export async function sendPart(
  stripe: Stripe,
  clock: Clock,
  intent: RefundIntent,
  index: number,
  isNew: boolean,
): Promise<Sent> {
  const part = intent.parts[index] as IntendedPart;
  const partId = `${intent.id}.${index}`;
  const window = openWindow(clock.now() - intent.createdAt);
  let isCreating = false;
  try {
    const found = isNew && window === 0 ? null : await lookUp(stripe, clock, part, partId);
    if (found) return found;
    if (window === null || part.outcome) return { result: "later", summary: "Stripe has not confirmed it" };
    const metadata = {
      ...MANAGED,
      billhook_refund: partId,
      refundOf: intent.kind,
      ...(intent.endsPurchase && { endsPurchase: "true" }),
      ...(intent.reason && { reason: intent.reason }),
    };
    const params = { ...paymentOf(part), amount: part.amount, metadata };
    isCreating = true;
    const [refund, readAt] = await timed(clock, () =>
      stripe.refunds.create(params, { idempotencyKey: `billhook-${partId}-${window}` }),
    );
    return { result: "made", refund, readAt };
  } catch (error) {
    const { cause, summary } = failureOf(error);
    if (cause === "bad_key" || cause === "forbidden") return { result: "later", summary, keyError: error };
    return { result: cause !== "busy" && isCreating ? "refused" : "later", summary };
  }
}

const STATUSES: Readonly<Record<string, Outcome["status"]>> = {
  succeeded: "succeeded",
  failed: "failed",
  canceled: "canceled",
};

/** The refund goes through projection in the same commit, so what it paid for is taken back with it. */
export async function recordSent(
  commit: Commit,
  intent: RefundIntent,
  index: number,
  sent: Exclude<Sent, { result: "later" }>,
): Promise<RefundIntent> {
  if (sent.result === "refused")
    return recordOutcome(commit, intent, index, { status: "failed", stripeRefundId: null, error: sent.summary });
  const { refund, readAt } = sent;
  await importObject(commit, { objectType: "refund", object: refund, readAt, isBackfill: false });
  const status = own(STATUSES, refund.status ?? "") ?? "pending";
  return recordOutcome(commit, intent, index, {
    status,
    stripeRefundId: refund.id,
    error: refund.failure_reason ?? null,
  });
}

/** Finishes a refund that its request could not. Its caller may never ask again, so trouble raises attention. */
export async function finishRefund(commit: Commit, task: TaskOf<"finishRefund">, context: TaskContext): Promise<void> {
  const { targetId, refundId, isListed } = task;
  const key = concernKey("refund_unfinished", refundId);
  const intent = (await commit.read(refunds, targetId)).intents.find(({ id }) => id === refundId);
  if (!intent || !isUnsent(intent)) return isListed && commit.remove(key);
  const list = (detail: string): void =>
    putAttention(
      commit,
      refundId,
      { kind: "refund_unfinished", customerId: intent.customerId, detail: `${targetId}: ${detail}` },
      intent.createdAt,
    );

  const stripe = await context.stripe();
  const index = intent.parts.findIndex(({ outcome }) => outcome === null);
  const sent: Sent = stripe
    ? await sendPart(stripe, context.clock, intent, index, false)
    : { result: "later", summary: "No Stripe API key is stored" };
  if (sent.result === "later") {
    const age = commit.now - intent.createdAt;
    const isDue = age >= PATIENCE_MS && !isListed;
    if (isDue) list(`${sent.summary}. billhook keeps trying`);
    return tryAgainLater(commit, context, { ...task, ...(isDue && { isListed: true }) }, intent.createdAt);
  }
  const next = await recordSent(commit, intent, index, sent);
  // One that Stripe made and that then failed is listed by `listFailedRefunds`.
  if (sent.result === "refused") list(`${sent.summary}. It will not be tried again`);
  else if (isListed) commit.remove(key);
  if (isUnsent(next)) commit.spawn({ kind: "finishRefund", targetId, refundId });
}
