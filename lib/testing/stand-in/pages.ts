// Checkout, an invoice's page and the customer portal, as plain forms for a browser test.
import { html } from "hono/html";
import type { ApiResponse } from "../../api/http/route.ts";
import { moneyText } from "../../billing/common/money.ts";
import { payOnPage, replaceCard, runningSubscriptions } from "./billing/buyer.ts";
import { nameOf } from "./billing/catalogue.ts";
import { changeSubscription } from "./billing/changes.ts";
import { completeSession } from "./billing/checkout.ts";
import { isTestCard, TEST_CARDS, type TestCard } from "./billing/customers.ts";
import { invalid, Refusal } from "./state/refusal.ts";
import type { State } from "./state/state.ts";

type Html = ReturnType<typeof html>;

interface Page {
  title: string;
  show(state: State, id: string): Html;
  /** Gives the address to go on to, if it is not the page's own. */
  submit(state: State, id: string, form: URLSearchParams): string | undefined;
}

const cardField = (): Html =>
  html`<label>Card <select name="card">${Object.keys(TEST_CARDS).map((card) => html`<option>${card}</option>`)}</select></label>`;

const backLink = (url: string | null): Html => (url ? html`<p><a href="${url}">Back</a></p>` : html``);

function cardIn(form: URLSearchParams): TestCard {
  const card = form.get("card") ?? "pm_card_visa";
  if (!isTestCard(card)) throw invalid(`The card must be one of ${Object.keys(TEST_CARDS).join(", ")}.`);
  return card;
}

const checkout: Page = {
  title: "Checkout",
  show(state, id): Html {
    const { status, amount_total, currency, cancel_url } = state.get("checkout.session", id);
    if (status !== "open") return html`<p>This session is ${status}.</p>`;
    const lines = (state.lineItems.get(id) ?? []).map((line) => html`<li>${line.quantity} × ${line.description}</li>`);
    return html`<ul>${lines}</ul><p>Due today: ${moneyText(amount_total ?? 0, currency ?? "usd")}</p>
      <form method="post"><label>Email <input name="email" type="email"></label> ${cardField()} <button>Pay</button></form>
      ${backLink(cancel_url)}`;
  },
  submit(state, id, form): string | undefined {
    const buyer = { card: cardIn(form), email: form.get("email") || undefined };
    const { success_url } = completeSession(state, state.get("checkout.session", id), buyer);
    return success_url?.replaceAll("{CHECKOUT_SESSION_ID}", id);
  },
};

const invoice: Page = {
  title: "Invoice",
  show(state, id): Html {
    const { status, amount_due, currency } = state.get("invoice", id);
    const form = status === "open" ? html`<form method="post">${cardField()} <button>Pay</button></form>` : "";
    return html`<p>${moneyText(amount_due, currency)}, ${status}</p>${form}`;
  },
  submit(state, id, form): string | undefined {
    payOnPage(state, state.get("invoice", id), cardIn(form));
    return undefined;
  },
};

const portal: Page = {
  title: "Customer portal",
  show(state, id): Html {
    const { customer, return_url } = state.get("billing_portal.session", id);
    const subscriptions = runningSubscriptions(state, customer).map(({ id, items, cancel_at }) => {
      const names = items.data.map(({ price }) => nameOf(state, price)).join(", ");
      const button = html`<button name="subscription" value="${id}">${cancel_at ? "Renew" : "Cancel"} plan</button>`;
      return html`<form method="post"><p>${names} ${button}</p></form>`;
    });
    return html`${subscriptions}<form method="post">${cardField()} <button>Save card</button></form>${backLink(return_url)}`;
  },
  submit(state, id, form): string | undefined {
    const { customer } = state.get("billing_portal.session", id);
    const chosen = runningSubscriptions(state, customer).find((one) => one.id === form.get("subscription"));
    if (chosen) changeSubscription(state, chosen, { cancel_at: chosen.cancel_at ? "" : "max_period_end" });
    else if (form.has("card")) replaceCard(state, state.get("customer", customer), cardIn(form));
    return undefined;
  },
};

const PAGES = new Map(Object.entries({ checkout, invoice, portal }));

function respond(status: number, title: string, content: Html): ApiResponse {
  const page = html`<!doctype html><html lang="en"><meta charset="utf-8"><title>${title}</title>
    <main><h1>${title}</h1><p>This is a stand-in for Stripe. No money moves.</p>${content}</main></html>`;
  return { status, headers: { "content-type": "text/html; charset=utf-8" }, body: String(page) };
}

export function answerPage(state: State, method: string, path: string, body: string): ApiResponse {
  const [, name = "", id = ""] = path.split("/");
  const page = PAGES.get(name);
  if (!page || !state.findById(id)) return respond(404, "Not found", html``);
  try {
    if (method !== "POST") return respond(200, page.title, page.show(state, id));
    const location = new URL(page.submit(state, id, new URLSearchParams(body)) ?? path, state.origin).href;
    return { status: 303, headers: { location }, body: "" };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const again = error.status === 404 ? "" : page.show(state, id);
    return respond(error.status, page.title, html`<p role="alert">${error.message}</p>${again}`);
  }
}
