// What a plan change would cost, by Stripe's own reckoning. It changes nothing.
import type Stripe from "stripe";
import { isoFromSeconds } from "../../../billing/common/time.ts";
import { type DueNow, dueNow } from "../../../billing/selling/changes.ts";
import type { PlanChangePreview } from "../../../billing/wire/selling.ts";
import type { StripeContext } from "../../../engine/ports.ts";
import { requireProduct } from "../catalogue/offers.ts";
import { linesOf } from "../common/invoices.ts";
import { idOf, withStripe } from "../common/stripe-calls.ts";
import { retrieve } from "./answers.ts";
import { chooseSubscription } from "./choose.ts";
import { type Proposal, pendingInvoiceFor, propose } from "./proposal.ts";
import { phasesOf } from "./schedules.ts";
import { type ChangeRequest, refuseUnlessRecurring } from "./target.ts";

const previewInvoice = (
  stripe: Stripe,
  { id, customer }: Stripe.Subscription,
  details: Stripe.InvoiceCreatePreviewParams.SubscriptionDetails,
): Promise<Stripe.Invoice> =>
  stripe.invoices.createPreview({ customer: idOf(customer), subscription: id, subscription_details: details });

/** Stripe would renew by the change that waits, which this one replaces. */
function previewRenewal(
  stripe: Stripe,
  subscription: Stripe.Subscription,
  proposal: Proposal,
): Promise<Stripe.Invoice> {
  const { schedule: found, next, update } = proposal;
  if (found.owner !== "billhook" || !found.change)
    return previewInvoice(stripe, subscription, { ...update, proration_behavior: "none" });
  const phases = phasesOf(
    subscription,
    found.schedule,
    next,
  ) as Stripe.InvoiceCreatePreviewParams.ScheduleDetails.Phase[];
  return stripe.invoices.createPreview({
    customer: idOf(subscription.customer),
    schedule: found.schedule.id,
    schedule_details: { phases, proration_behavior: "none" },
  });
}

async function previewDueNow(stripe: Stripe, subscription: Stripe.Subscription, proposal: Proposal): Promise<DueNow> {
  const { when, update, prorationDate, periodEnd } = proposal;
  if (when !== "now") return { amountDue: 0, credit: 0, renewsAt: periodEnd };
  const unpaidId = pendingInvoiceFor(subscription, proposal.next);
  const invoice = unpaidId
    ? await stripe.invoices.retrieve(unpaidId)
    : await previewInvoice(stripe, subscription, {
        ...update,
        proration_behavior: "always_invoice",
        proration_date: prorationDate,
      });
  return dueNow(
    { total: invoice.total, amountDue: invoice.amount_due, lines: await linesOf(stripe, invoice) },
    periodEnd,
  );
}

export async function previewChange(context: StripeContext, request: ChangeRequest): Promise<PlanChangePreview> {
  const product = requireProduct(context, request.planKey);
  refuseUnlessRecurring(context, product);
  const known = await chooseSubscription(context, request, product.key);
  return withStripe(context, "plan changes", async (stripe) => {
    const answer = await retrieve(context, stripe, known.stripeId);
    const { subscription } = answer;
    const proposal = await propose(context, stripe, { known, answer, product }, request);
    const { when, terms, prorationDate, periodEnd } = proposal;
    const isEnding =
      subscription.cancel_at_period_end || (subscription.cancel_at ?? Number.POSITIVE_INFINITY) <= periodEnd;
    const renewal = isEnding ? null : await previewRenewal(stripe, subscription, proposal);
    const { amountDue, credit, renewsAt } = await previewDueNow(stripe, subscription, proposal);
    return {
      changed: when !== null,
      ...terms,
      when: when ?? "now",
      effectiveAt: isoFromSeconds(when === "period_end" ? periodEnd : prorationDate) as string,
      currency: renewal?.currency ?? subscription.currency,
      amountDue,
      credit,
      renewal: renewal && { amount: renewal.total, at: isoFromSeconds(renewsAt) as string },
      prorationDate,
    };
  });
}
