// The one thing that projection asks of Stripe: what a payment bought.

import type Stripe from "stripe";
import type { Catalogue, Price } from "../../billing/catalogue/catalogue.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import type { LineItem, SaleState } from "../../billing/facts/facts.ts";
import { latest } from "../../billing/facts/history.ts";
import { productOfLine } from "../../billing/purchases/order.ts";
import { readInvoiceLine, readLineItem, readPrice } from "../../billing/stripe/read.ts";
import { UnreadableError } from "../../billing/stripe/states.ts";
import type { Commit } from "../../engine/commit.ts";
import type { TaskContext } from "../../engine/handlers.ts";
import { refOf } from "../../engine/store/keys.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { stripeFailure } from "../../engine/stripe-failures.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { sessions } from "../records/records.ts";
import { refresh } from "./refresh.ts";

/** After these the purchase goes ahead without its line items, and raises attention. */
const RETRY_SECONDS = [5, 30, 120, 600];

const MAX_LINES = 1000;
const MAX_PRICES_ASKED = 20;

async function linesOfSession(stripe: Stripe, id: string): Promise<LineItem[]> {
  const lines = stripe.checkout.sessions.listLineItems(id, { limit: 100 });
  return (await lines.autoPagingToArray({ limit: MAX_LINES })).map(readLineItem);
}

/** A line has only its price's id, so a price that is known by its lookup key or metadata has to be read. */
async function linesOfInvoice(stripe: Stripe, catalogue: Catalogue, id: string, sale: SaleState): Promise<LineItem[]> {
  const listed =
    sale.hasMoreLines &&
    (await stripe.invoices.listLineItems(id, { limit: 100 }).autoPagingToArray({ limit: MAX_LINES }));
  const lines = listed ? listed.flatMap((line) => readInvoiceLine(line) ?? []) : (sale.lines ?? []);
  const unknown = lines.filter((line) => !line.isSubscriptionItem && !productOfLine(catalogue, line));
  const read = new Map<string, Price>();
  for (const priceId of [...new Set(unknown.map(({ price }) => price.id))].slice(0, MAX_PRICES_ASKED)) {
    try {
      read.set(priceId, readPrice(await stripe.prices.retrieve(priceId)));
    } catch (error) {
      if (stripeFailure(error).cause !== "missing") throw error;
    }
  }
  return lines.map((line) => ({ ...line, price: read.get(line.price.id) ?? line.price }));
}

/** Null when asking again would not help. */
async function askStripe(stripe: Stripe, commit: Commit, id: string): Promise<LineItem[] | "later" | null> {
  const { facts } = await readRecord(commit.store, sessions, id);
  const sale = facts && latest(facts.history);
  try {
    return await (sale?.source === "invoice"
      ? linesOfInvoice(stripe, commit.catalogue, id, sale)
      : linesOfSession(stripe, id));
  } catch (error) {
    return !(error instanceof UnreadableError) && stripeFailure(error).cause === "busy" ? "later" : null;
  }
}

export async function fetchLineItems(
  commit: Commit,
  task: TaskOf<"fetchLineItems">,
  context: TaskContext,
): Promise<void> {
  const stripe = await context.stripe();
  const answer = stripe && (await askStripe(stripe, commit, task.sessionId));
  const delay = RETRY_SECONDS[task.tries];
  if (answer === "later" && delay) {
    return commit.spawn(
      { ...task, tries: task.tries + 1 },
      commit.now + (delay * SECOND_MS) / context.settings.timeScale,
    );
  }
  const lookup = { revision: commit.catalogue.revision, finished: true };
  await commit.update(sessions, task.sessionId, { lookup, ...(Array.isArray(answer) && { lineItems: answer }) });
  await refresh(commit, { kind: "refresh", refs: [refOf(sessions.kind, task.sessionId)] });
}
