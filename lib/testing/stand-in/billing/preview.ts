import type Stripe from "stripe";
import { missingParam, Refusal } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { chosenPrice } from "./catalogue.ts";
import { costFrom, periodEndOf } from "./items.ts";
import { quote } from "./quote.ts";
import { renewalOf } from "./renewal.ts";
import { phasesFor, requireActive } from "./schedules.ts";
import { hasEnded } from "./status.ts";
import { draftFor, firstDraftOf, newSubscription } from "./subscriptions.ts";

type Params = Stripe.InvoiceCreatePreviewParams;

const nothingUpcoming = (): Refusal =>
  new Refusal(404, "No upcoming invoices for this subscription.", { code: "invoice_upcoming_none" });

function previewOfNew(state: State, { customer, discounts, subscription_details }: Params): Stripe.Invoice {
  if (!subscription_details?.items) throw missingParam("subscription");
  const items = subscription_details.items.map((item) => ({
    price: chosenPrice(state, item),
    quantity: item.quantity,
  }));
  const terms = { customer, discounts, trial_end: subscription_details.trial_end };
  return firstDraftOf(state, newSubscription(state, terms, items));
}

function previewOfHeld(state: State, subscription: Stripe.Subscription, params: Params): Stripe.Invoice {
  if (hasEnded(subscription)) throw nothingUpcoming();
  const { changes, billables, isInvoicedNow } = quote(state, subscription, params.subscription_details ?? {});
  const changed = { ...subscription, ...changes };
  if (params.preview_mode === "recurring") {
    const { next } = renewalOf(state, changed);
    const periods = next.items.data.map((item) => costFrom(state, next, item, item.current_period_start));
    return draftFor(state, next, periods, "upcoming");
  }
  if (isInvoicedNow) return draftFor(state, changed, billables, "upcoming");
  const renewsAt = periodEndOf(changed);
  const willHaveEnded =
    params.subscription_details?.cancel_at_period_end ?? (changed.cancel_at ?? Infinity) <= renewsAt;
  if (willHaveEnded && !billables.length) throw nothingUpcoming();
  const renewal = willHaveEnded ? { next: changed, billables: [] } : renewalOf(state, changed);
  const draft = draftFor(state, renewal.next, [...billables, ...renewal.billables], "upcoming");
  return { ...draft, created: renewsAt, period_end: renewsAt };
}

/** The next renewal, under the phases that are given or else the schedule's own. */
function previewOfSchedule(state: State, { schedule: id = "", schedule_details }: Params): Stripe.Invoice {
  const schedule = state.get("subscription_schedule", id, "schedule");
  requireActive(schedule, "preview");
  const given = schedule_details?.phases as Stripe.SubscriptionScheduleUpdateParams.Phase[] | undefined;
  const subscription = state.get("subscription", schedule.subscription);
  const { next, billables } = renewalOf(state, subscription, given && phasesFor(state, schedule, given));
  const renewsAt = periodEndOf(subscription);
  return { ...draftFor(state, next, billables, "upcoming"), created: renewsAt, period_end: renewsAt };
}

function previewOf(state: State, params: Params): Stripe.Invoice {
  if (params.schedule) return previewOfSchedule(state, params);
  if (!params.subscription) return previewOfNew(state, params);
  return previewOfHeld(state, state.get("subscription", params.subscription, "subscription"), params);
}

/** The invoice that the change would make at once, or else the next renewal's. */
export function previewInvoice(state: State, params: Params): Stripe.Invoice {
  const preview = previewOf(state, params);
  const id = `upcoming_${preview.id}`;
  state.invoiceLines.set(id, state.invoiceLines.get(preview.id) ?? []);
  return { ...preview, id };
}
