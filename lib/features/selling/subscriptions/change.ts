// Changes a subscription's plan, interval or seats. A request names the end state, so a repeat charges nothing more.

import type Stripe from "stripe";
import { findProduct } from "../../../billing/catalogue/catalogue.ts";
import { isoFromSeconds } from "../../../billing/common/time.ts";
import type { PendingPayment, PlanChangeResult } from "../../../billing/wire/selling.ts";
import type { SubscriptionSnapshot } from "../../../billing/wire/wire.ts";
import type { Context } from "../../../engine/ports.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { requireProduct } from "../catalogue/offers.ts";
import { conflict } from "../common/refusals.ts";
import { idOf, unlessRefused, withStripe } from "../common/stripe-calls.ts";
import { type Answer, ask, type Made, retrieve, storeAnswer } from "./answers.ts";
import { chooseSubscription } from "./choose.ts";
import { withLease } from "./lease.ts";
import { type Proposal, pendingInvoiceFor, propose } from "./proposal.ts";
import { hasItem, releaseSchedule, scheduleChange } from "./schedules.ts";
import { intendSchedule } from "./settle.ts";
import { type ChangeRequest, refuseUnlessRecurring } from "./target.ts";

type Step = (context: PipelineContext, stripe: Stripe, answer: Answer, proposal: Proposal) => Promise<Made>;

/** A subscription has one schedule, so a change of another of its items would withdraw the one that waits. */
function refuseIfAnotherWaits({ settings: { catalogue } }: Context, { schedule, terms }: Proposal): void {
  const waiting = schedule.owner === "billhook" && schedule.change?.planKey;
  if (!waiting || waiting === terms.planKey) return;
  if (![waiting, terms.planKey].some((key) => findProduct(catalogue, key)?.addOn)) return;
  const remedy = "Withdraw it with a change to what the subscription has now, and ask for it again afterwards";
  throw conflict(`A change to ${JSON.stringify(waiting)} waits for the period's end. ${remedy}`);
}

/** The customer has changed their mind, and could otherwise still pay for what they no longer want. */
async function voidPendingUpdate(
  stripe: Stripe,
  { pending_update, latest_invoice }: Stripe.Subscription,
): Promise<void> {
  if (pending_update && latest_invoice) await stripe.invoices.voidInvoice(idOf(latest_invoice));
}

const stay: Step = async (context, stripe, answer, { schedule }) => {
  await voidPendingUpdate(stripe, answer.subscription);
  return { answer: await releaseSchedule(context, stripe, answer, schedule) };
};

/** The customer may have put in another card since. A decline leaves the update waiting, as it was. */
async function payAgain(context: Context, stripe: Stripe, id: string, invoiceId: string): Promise<Answer> {
  await unlessRefused(stripe.invoices.pay(invoiceId));
  return retrieve(context, stripe, id);
}

const changeNow: Step = async (context, stripe, before, { schedule, next, update, prorationDate }) => {
  const { id, collection_method } = before.subscription;
  const params: Stripe.SubscriptionUpdateParams = {
    ...update,
    proration_behavior: "always_invoice",
    proration_date: prorationDate,
    // One who pays by invoice is served ahead of payment in any case, and Stripe cannot hold their change back.
    ...(collection_method !== "send_invoice" && { payment_behavior: "pending_if_incomplete" }),
  };
  const unpaidId = pendingInvoiceFor(before.subscription, next);
  const answer = unpaidId
    ? await payAgain(context, stripe, id, unpaidId)
    : await ask(context, id, () => stripe.subscriptions.update(id, params));
  // A change that waits stands until this one is paid for. If that is later, `settleSchedules` sees it.
  if (answer.subscription.pending_update) return { answer };
  return { answer: await releaseSchedule(context, stripe, answer, schedule) };
};

const changeLater: Step = async (context, stripe, answer, { schedule, next, terms }) => {
  if (schedule.owner === "billhook" && schedule.change && hasItem(schedule.schedule.phases.at(-1)?.items ?? [], next)) {
    return { answer, scheduledChange: schedule.change };
  }
  await voidPendingUpdate(stripe, answer.subscription);
  await intendSchedule(context, answer.subscription.id);
  const scheduledChange = await scheduleChange(context, stripe, answer, schedule, next, terms);
  return { answer: await retrieve(context, stripe, answer.subscription.id), scheduledChange };
};

async function pendingPaymentOf(
  stripe: Stripe,
  { pending_update, latest_invoice }: Stripe.Subscription,
): Promise<PendingPayment | null> {
  if (!pending_update || !latest_invoice) return null;
  const { hosted_invoice_url, amount_due, currency } = await stripe.invoices.retrieve(idOf(latest_invoice));
  const expiresAt = isoFromSeconds(pending_update.expires_at) as string;
  return { url: hosted_invoice_url ?? null, amountDue: amount_due, currency, expiresAt };
}

const STEPS = { now: changeNow, period_end: changeLater };

export async function changePlan(
  context: PipelineContext,
  request: ChangeRequest,
): Promise<SubscriptionSnapshot & PlanChangeResult> {
  const product = requireProduct(context, request.planKey);
  refuseUnlessRecurring(context, product);
  const known = await chooseSubscription(context, request, product.key);
  return withStripe(context, "plan changes", (stripe) =>
    withLease(context, known.stripeId, request, async () => {
      const before = await retrieve(context, stripe, known.stripeId);
      const proposal = await propose(context, stripe, { known, answer: before, product }, request);
      const { when } = proposal;
      refuseIfAnotherWaits(context, proposal);
      const made = await (when ? STEPS[when] : stay)(context, stripe, before, proposal);
      const { subscription } = made.answer;
      const awaitsPayment = when === "now" && Boolean(subscription.pending_update);
      const snapshot = await storeAnswer(context, { ...made, settlesSetAside: !awaitsPayment });
      const pendingPayment = awaitsPayment ? await pendingPaymentOf(stripe, subscription) : null;
      return { ...snapshot, changed: when !== null && pendingPayment === null, pendingPayment };
    }),
  );
}
