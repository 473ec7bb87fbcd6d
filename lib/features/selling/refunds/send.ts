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
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, NO_KEY } from "../common/stripe-calls.ts";
import {
  type AskedRefund,
  type IntendedPart,
  isUnsent,
  listRefund,
  type Outcome,
  type RefundIntent,
  recordOutcome,
  refunds,
} from "./intents.ts";

interface RefundTask {
  targetId: string;
  refundId: string;
  isListed?: true;
}

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    /** Stores the refund of a subscription, if the call that broke off has ended it. */
    refundIfEnded: RefundTask;
    finishRefund: RefundTask;
  }
}

export type Sent =
  | { result: "made"; refund: Stripe.Refund; readAt: number }
  | { result: "refused"; summary: string }
  /** It is unknown whether Stripe made it. `error` is the client's, when the key is at fault. */
  | { result: "later"; summary: string; keyError?: unknown };

const paymentOf = (paymentId: string): { payment_intent: string } | { charge: string } =>
  paymentId.startsWith("pi_") ? { payment_intent: paymentId } : { charge: paymentId };

export async function* refundsOf(
  stripe: Stripe,
  clock: Clock,
  paymentId: string,
): AsyncGenerator<{ refund: Stripe.Refund; readAt: number }> {
  let after: string | undefined;
  do {
    const [page, readAt] = await timed(clock, () =>
      stripe.refunds.list({ ...paymentOf(paymentId), limit: 100, starting_after: after }),
    );
    for (const refund of page.data) yield { refund, readAt };
    after = page.has_more ? page.data.at(-1)?.id : undefined;
  } while (after);
}

async function lookUp(stripe: Stripe, clock: Clock, part: IntendedPart, partId: string): Promise<Sent | null> {
  for await (const found of refundsOf(stripe, clock, part.paymentId)) {
    if (found.refund.metadata?.billhook_refund === partId) return { result: "made", ...found };
  }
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
    const params = { ...paymentOf(part.paymentId), amount: part.amount, metadata };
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

/** Its caller may never ask again, so lasting trouble raises attention: once, so as not to undo a dismissal. */
export function keepTrying(
  commit: Commit,
  context: TaskContext,
  task: TaskOf<"finishRefund" | "refundIfEnded">,
  asked: AskedRefund,
  since: number,
  trouble: string,
): void {
  const isDue = commit.now - since >= PATIENCE_MS && !task.isListed;
  if (isDue) listRefund(commit, asked, `${trouble}. billhook keeps trying`, since);
  tryAgainLater(commit, context, { ...task, ...(isDue && { isListed: true }) }, since);
}

/** Finishes a refund that its request could not. */
export async function finishRefund(commit: Commit, task: TaskOf<"finishRefund">, context: TaskContext): Promise<void> {
  const { targetId, refundId } = task;
  const intent = (await commit.read(refunds, targetId)).intents.find(({ id }) => id === refundId);
  if (!intent || !isUnsent(intent)) return;

  const stripe = await context.stripe();
  const index = intent.parts.findIndex(({ outcome }) => outcome === null);
  const sent: Sent = stripe
    ? await sendPart(stripe, context.clock, intent, index, false)
    : { result: "later", summary: NO_KEY };
  if (sent.result === "later") return keepTrying(commit, context, task, intent, intent.createdAt, sent.summary);
  const next = await recordSent(commit, intent, index, sent);
  // One that Stripe made and that then failed is listed by `listFailedRefunds`.
  if (sent.result === "refused") {
    listRefund(commit, intent, `${sent.summary}. It will not be tried again`, intent.createdAt);
  }
  if (isUnsent(next)) commit.spawn(task);
}
