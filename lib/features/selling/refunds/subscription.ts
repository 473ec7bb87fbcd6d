// Ends a subscription, and gives back its unused time or its whole period.

import type Stripe from "stripe";
import { DAY_MS, SECOND_MS } from "../../../billing/common/time.ts";
import {
  type PaidInvoice,
  type RefundableInvoice,
  refundBasis,
  subscriptionRefund,
} from "../../../billing/selling/refunds.ts";
import type { Refund, RefundInput, RefundMode } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/store/errors.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { concernKey } from "../../../pipeline/records/pointers.ts";
import { putAttention } from "../common/attention.ts";
import { findSubscription } from "../common/by-id.ts";
import { linesOf } from "../common/invoices.ts";
import { conflict } from "../common/refusals.ts";
import { type Answer, billingTime, retrieve, storeAnswer } from "../subscriptions/answers.ts";
import { endNow } from "../subscriptions/cancel.ts";
import { withLease } from "../subscriptions/lease.ts";
import { refunds } from "./intents.ts";
import { refundablePayments } from "./invoice-payments.ts";
import { type RefundPlan, type RefundTarget, requestRefund } from "./request.ts";

/** A yearly invoice still has unused time after a change to monthly. */
const LOOKBACK_SECONDS = (367 * DAY_MS) / SECOND_MS;

type Paid = PaidInvoice & { amountCredited: number; currency: string };

/** Newest first. */
async function paidInvoices(stripe: Stripe, subscription: string, periodStart: number): Promise<Paid[]> {
  const paid: Paid[] = [];
  for await (const invoice of stripe.invoices.list({ subscription, status: "paid", limit: 100 })) {
    const {
      id,
      created,
      total,
      currency,
      amount_paid: amountPaid,
      post_payment_credit_notes_amount: amountCredited = 0,
    } = invoice;
    if (created < periodStart - LOOKBACK_SECONDS) break;
    paid.push({ id, total, currency, amountPaid, amountCredited, lines: await linesOf(stripe, invoice) });
  }
  return paid;
}

async function planFor(
  context: Context,
  stripe: Stripe,
  { subscription, fact }: Answer,
  mode: RefundMode,
): Promise<RefundPlan> {
  const { periodStart, periodEnd } = fact.observation.state as { periodStart: number; periodEnd: number };
  const endedAt = subscription.ended_at ?? (await billingTime(stripe, context.clock, subscription));
  const paid = await paidInvoices(stripe, subscription.id, periodStart);
  const { owed, invoices: chosen } = refundBasis(paid, mode, { periodStart, periodEnd, endedAt });
  const refundable: RefundableInvoice[] = [];
  for (const invoice of chosen) {
    const { returned, ...rest } = await refundablePayments(context.store, stripe, invoice.id, invoice.amountPaid);
    refundable.push({ ...invoice, ...rest, returned: Math.max(returned, invoice.amountCredited) });
  }
  const parts = subscriptionRefund(refundable, mode, owed);
  if (chosen[0] && parts.length) return { parts, currency: chosen[0].currency, effectiveAt: endedAt * SECOND_MS };
  const cause = mode === "full" ? "its present period has no payment" : "it has no unused time that was paid for";
  throw conflict(
    `Nothing is left to refund: ${cause} that has not gone back. To end it, use POST /v1/subscriptions/cancel`,
  );
}

/** It stands until the refund is stored, so that a call which breaks off after the cancellation is not lost in silence. */
async function listAsUnrefunded(
  context: PipelineContext,
  stripeId: string,
  { targetId, customerId }: Pick<RefundTarget, "targetId" | "customerId">,
  { idempotencyKey }: RefundInput,
): Promise<void> {
  const detail = "It may have been cancelled with no refund. Repeat the call";
  await commitRequest(context, async (commit) => {
    // A copy of this call may have stored the refund since, and then nobody would take the item away.
    const { intents } = await commit.read(refunds, targetId);
    if (intents.some((intent) => intent.idempotencyKey === idempotencyKey)) return;
    putAttention(commit, stripeId, { kind: "refund_unfinished", customerId, detail }, commit.now);
  });
}

export async function refundSubscription(context: PipelineContext, id: string, input: RefundInput): Promise<Refund> {
  const found = await findSubscription(context.store, id);
  if (!found) throw new RefusedError("not_found", `There is no subscription ${JSON.stringify(id)}`);
  const { mode = "prorated" } = input;

  const { id: targetId, customerId } = found.snapshot;
  // It ends first, so that the amount is for the time that really goes unused, however long Stripe then takes.
  const plan: RefundTarget["plan"] = (stripe) =>
    withLease(context, found.stripeId, async () => {
      const before = await retrieve(context, stripe, found.stripeId);
      const estimate = await planFor(context, stripe, before, mode);
      await listAsUnrefunded(context, found.stripeId, { targetId, customerId }, input);
      const ended = await endNow(context, stripe, before);
      await storeAnswer(context, ended);
      return ended === before ? estimate : planFor(context, stripe, ended, mode);
    });
  const refund = await requestRefund(context, { kind: "subscription", targetId, customerId, plan }, input, mode);
  await context.store.write([{ op: "delete", key: concernKey("refund_unfinished", found.stripeId) }]);
  return refund;
}
