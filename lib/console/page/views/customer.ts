import { moneyText } from "../../../billing/common/money.ts";
import type { CustomerReport, EventTrail } from "../../../features/operations/views.ts";
import { sourceText, valueText } from "../../../features/operations/wording.ts";
import { concernGroups } from "../concerns.ts";
import { type Child, h } from "../dom.ts";
import { badge, card, code, empty, muted, older, relativeTime, table } from "../parts.ts";
import { get, type Query } from "../session.ts";
import { trail } from "../trail.ts";

function heading({ customer, known, erased }: CustomerReport): HTMLElement {
  const { id, name, email, stripeCustomerId, stripeCustomerDeleted } = customer;
  const unknown =
    "Neither Stripe nor the app has named this customer. If they paid, search for their Stripe id, which shows who owns the payment.";
  const facts = [name, email].map((fact) => fact && h("bdi", fact));
  const marks = [stripeCustomerDeleted && badge("deleted in Stripe"), erased && badge("erased")];
  return h(
    "div.heading",
    h("h1", h("bdi", id)),
    h("div.line.muted", known ? [facts, stripeCustomerId && code(stripeCustomerId), marks] : unknown),
  );
}

const entitlements = (report: CustomerReport): HTMLElement =>
  table(
    report.entitlements,
    {
      Key: ({ key }) => h("b.nowrap", key),
      Now: (each) => (each.type === "feature" ? badge(valueText(each)) : h("span.nowrap", valueText(each))),
      Why: ({ sources }) =>
        sources.length ? sources.map((each) => h("div", sourceText(each))) : muted("nothing grants it"),
    },
    "The catalogue has no entitlements.",
  );

const holding = (title: string, id: string, status: string, note: Child): HTMLElement =>
  h("div.holding", h("div", h("b", title), code(id)), h("div.line", muted(note), badge(status)));

function holdings({ subscriptions, purchases, invoices, truncated }: CustomerReport): Child {
  const listed = (title: string, rows: HTMLElement[]): Child =>
    rows.length > 0 && card(title, truncated.includes(title.toLowerCase()) && muted("the latest"), rows);
  return [
    listed(
      "Subscriptions",
      subscriptions.map(({ planKey, stripeSubscriptionId, status, stripeStatus, cancelsAt, currentPeriodEnd }) => {
        const end = status !== "canceled" && (cancelsAt ?? currentPeriodEnd);
        const note = end && [cancelsAt ? "cancels " : "period ends ", relativeTime(end)];
        return holding(planKey, stripeSubscriptionId, stripeStatus, note);
      }),
    ),
    listed(
      "Purchases",
      purchases.map(({ productKey, stripeCheckoutSessionId, status, amount, currency }) =>
        holding(productKey, stripeCheckoutSessionId ?? "", status, moneyText(amount, currency)),
      ),
    ),
    listed(
      "Invoices",
      invoices.map((each) =>
        holding(moneyText(each.amountDue, each.currency), each.stripeInvoiceId, each.status, null),
      ),
    ),
  ];
}

export async function customerView(query: Query): Promise<Child> {
  const report = await get<CustomerReport>("/v1/customers/report", { customerId: query.id });
  const { events, nextCursor } = await get<{ events: EventTrail[]; nextCursor: string | null }>(
    "/v1/customers/timeline",
    { customerId: report.customer.id, cursor: query.cursor },
  );
  const concerns = report.concerns.length > 0 && card("Needs attention", null, concernGroups(report.concerns));
  return [
    heading(report),
    h(
      "div.pair",
      h("div.stack", concerns, card("Entitlements", null, entitlements(report)), holdings(report)),
      card(
        "Timeline",
        muted("newest first"),
        events.length ? h("ol.timeline", events.map(trail)) : empty("Nothing has changed in the last 90 days."),
        older("customer", query, nextCursor),
      ),
    ),
  ];
}
