// What a subscription's refund gives back, by Stripe's invoices.

import type Stripe from "stripe";
import { DAY_MS, SECOND_MS } from "../../../billing/common/time.ts";
import {
  type PaidInvoice,
  type RefundableInvoice,
  refundBasis,
  subscriptionRefund,
} from "../../../billing/selling/refunds.ts";
import type { RefundMode } from "../../../billing/wire/selling.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Clock } from "../../../engine/ports.ts";
import { sessions } from "../../../pipeline/records/records.ts";
import { linesOf } from "../common/invoices.ts";
import { conflict } from "../common/refusals.ts";
import { type Answer, billingTime } from "../subscriptions/answers.ts";
import type { RefundPlan } from "./intents.ts";
import { refundablePayments } from "./invoice-payments.ts";

/** A yearly invoice still has unused time after a change to monthly. */
const LOOKBACK_SECONDS = (367 * DAY_MS) / SECOND_MS;

type Paid = PaidInvoice & { amountCredited: number; currency: string };

/** Newest first. */
async function paidInvoices(
  commit: Commit,
  stripe: Stripe,
  subscription: string,
  periodStart: number,
): Promise<Paid[]> {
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
    const purchased = (await commit.peek(sessions, id)).snapshot?.amount ?? 0;
    paid.push({ id, total, currency, amountPaid, amountCredited, purchased, lines: await linesOf(stripe, invoice) });
  }
  return paid;
}

export async function planFor(
  commit: Commit,
  stripe: Stripe,
  clock: Clock,
  { subscription, fact }: Answer,
  mode: RefundMode,
): Promise<RefundPlan> {
  const { periodStart, periodEnd } = fact.observation.state as { periodStart: number; periodEnd: number };
  const endedAt = subscription.ended_at ?? (await billingTime(stripe, clock, subscription));
  const paid = await paidInvoices(commit, stripe, subscription.id, periodStart);
  const { owed, invoices: chosen } = refundBasis(paid, mode, { periodStart, periodEnd, endedAt });
  const refundable: RefundableInvoice[] = [];
  for (const invoice of chosen) {
    const { returned, payments } = await refundablePayments(commit, stripe, clock, invoice.id, invoice.amountPaid);
    const { amountRefunded = 0, amountDisputed = 0 } = (await commit.peek(sessions, invoice.id)).snapshot ?? {};
    const returnedInAll = Math.max(returned, invoice.amountCredited);
    refundable.push({ payments, returned: Math.max(0, returnedInAll - amountRefunded - amountDisputed) });
  }
  const parts = subscriptionRefund(refundable, owed);
  if (chosen[0] && parts.length) return { parts, currency: chosen[0].currency, effectiveAt: endedAt * SECOND_MS };
  const cause = mode === "full" ? "its present period has no payment" : "it has no unused time that was paid for";
  throw conflict(
    `Nothing is left to refund: ${cause} that has not gone back. To end it, use POST /v1/subscriptions/cancel`,
  );
}
