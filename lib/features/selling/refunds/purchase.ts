// Refunds a purchase, in full or for what is left of it.

import type Stripe from "stripe";
import { own } from "../../../billing/common/collections.ts";
import { matchedLines } from "../../../billing/purchases/order.ts";
import {
  drawFrom,
  fullRefund,
  type PurchaseRefund,
  proratedRefund,
  type RefundPart,
} from "../../../billing/selling/refunds.ts";
import type { Refund, RefundInput } from "../../../billing/wire/selling.ts";
import type { PurchaseSnapshot } from "../../../billing/wire/wire.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { Clock, Context } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { heldPurchaseOf, invoices, type SessionRecord, sessions } from "../../../pipeline/records/records.ts";
import { purchaseView } from "../../customers/lists.ts";
import { unspentOfPurchase } from "../../usage/unspent.ts";
import { findPurchase } from "../common/by-id.ts";
import { conflict } from "../common/refusals.ts";
import { importRefunds, refundablePayments } from "./invoice-payments.ts";
import { type RefundTarget, requestRefund } from "./request.ts";

async function refundOfRest(
  context: Context,
  record: SessionRecord,
  purchase: PurchaseSnapshot,
): Promise<PurchaseRefund> {
  const held = heldPurchaseOf(record);
  if (!held) return { amount: 0, endsPurchase: false };
  const hasCredits =
    record.order &&
    matchedLines(record.order).some(({ grants }) => grants.some(({ grantType }) => grantType === "meter_credit"));
  if (hasCredits && record.facts?.backfilled) {
    throw conflict(
      "It was bought before billhook counted credits, so what is left of it is unknown. Refund it in full, or in Stripe",
    );
  }
  const unspent = await unspentOfPurchase(context, held);
  const granted = new Map<string, number>();
  for (const { grantType, entitlementKey, amount } of held.grants) {
    if (grantType === "meter_credit") granted.set(entitlementKey, (granted.get(entitlementKey) ?? 0) + amount);
  }
  const credits = [...granted].map(([key, amount]) => ({ granted: amount, unspent: own(unspent, key) ?? 0 }));
  return proratedRefund(purchase, held, credits, context.clock.now());
}

async function paymentsOf(
  commit: Commit,
  stripe: Stripe,
  clock: Clock,
  purchase: PurchaseSnapshot,
): Promise<RefundPart[]> {
  const { stripePaymentIntentId: paymentId, stripeInvoiceId, amount } = purchase;
  const invoice = stripeInvoiceId ? (await commit.peek(invoices, stripeInvoiceId)).snapshot : null;
  if (invoice)
    return (await refundablePayments(commit, stripe, clock, invoice.stripeInvoiceId, invoice.amountPaid)).payments;
  if (!paymentId) return [];
  await importRefunds(commit, stripe, clock, paymentId);
  return [{ paymentId, stripeInvoiceId, amount }];
}

export async function refundPurchase(context: PipelineContext, id: string, input: RefundInput): Promise<Refund> {
  const found = await findPurchase(context.store, id);
  if (!found) throw new RefusedError("not_found", `There is no purchase ${JSON.stringify(id)}`);
  const { mode = "full" } = input;

  const plan: RefundTarget["plan"] = async (stripe) => {
    const { result: payments } = await commitRequest(context, (commit) =>
      paymentsOf(commit, stripe, context.clock, purchaseView(found)),
    );
    // Read again, so that it shows every refund that came before this one.
    const record = await readRecord(context.store, sessions, found.stripeId);
    const purchase = purchaseView({ snapshot: record.snapshot ?? found.snapshot });
    if (purchase.status === "pending" || purchase.status === "failed")
      throw conflict(`The purchase is ${purchase.status}, so nothing has been paid`);
    const { amount, endsPurchase } =
      mode === "full" ? fullRefund(purchase) : await refundOfRest(context, record, purchase);
    if (amount === 0)
      throw conflict(
        `Nothing is left to refund: it was free, or has ${mode === "full" ? "" : "been used or "}gone back`,
      );
    const parts = drawFrom(payments, amount);
    if (!parts.length) throw conflict("Stripe took no payment for it that it could give back");
    return { parts, endsPurchase, currency: purchase.currency, effectiveAt: context.clock.now() };
  };
  const { id: targetId, customerId } = found.snapshot;
  return requestRefund(context, { kind: "purchase", targetId, customerId, plan }, input, mode);
}
