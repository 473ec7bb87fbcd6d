// Bills each period that closes with overage, once. The bill is stored in the commit that closes the period.

import { moneyText } from "../../../billing/common/money.ts";
import { trustedStripeCustomer } from "../../../billing/customers/customer.ts";
import { latest } from "../../../billing/facts/history.ts";
import { overageCharge } from "../../../billing/selling/overage.ts";
import { openWindow, PATIENCE_MS } from "../../../billing/selling/retries.ts";
import type { Commit } from "../../../engine/commit.ts";
import type { TaskContext } from "../../../engine/handlers.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { getOne } from "../../../engine/store/reading.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import type { TaskOf } from "../../../engine/tasks.ts";
import { importObject } from "../../../pipeline/projection/tasks.ts";
import { concernKey } from "../../../pipeline/records/pointers.ts";
import { customers, subscriptions } from "../../../pipeline/records/records.ts";
import { putAttention } from "../common/attention.ts";
import { tryAgainLater } from "../common/retry.ts";
import { failureOf, NO_KEY } from "../common/stripe-calls.ts";
import { type Bill, bills } from "./bills.ts";
import { type AddressedBill, type Issued, issueInvoice } from "./invoice.ts";

declare module "../../../engine/tasks.ts" {
  interface Tasks {
    billOverage: { periodId: string };
  }
}

type Attempt = ({ result: "issued" } & Issued) | { result: "stopped"; cause: string; mayPass: boolean };

/** Whoever pays for the subscription that allowed the overage pays for that too. */
async function payerOf(
  { store }: Commit,
  { customerId, period }: Pick<Bill, "customerId" | "period">,
): Promise<string | null> {
  if (!period.stripeSubscriptionId)
    return trustedStripeCustomer(customerId, await readRecord(store, customers, customerId));
  const { history } = await readRecord(store, subscriptions, period.stripeSubscriptionId);
  return history && latest(history).payerId;
}

export async function billClosedPeriods(commit: Commit): Promise<void> {
  if (!commit.catalogue.billsOverage) return;
  for (const { change } of commit.announcements) {
    if (change.type !== "usage.period_closed") continue;
    const { period } = change.data;
    if (!period.overagePrice || (await commit.read(bills, period.id)).bill) continue;
    const amount = overageCharge(period.overage, period.overagePrice);
    if (amount === 0) continue;
    const owed = { ...change.data, amount, currency: period.overagePrice.currency, createdAt: commit.now };
    const stripeCustomerId = await payerOf(commit, owed);
    await commit.update(bills, period.id, {
      bill: { ...owed, stripeCustomerId, status: "pending", stripeInvoiceId: null },
    });
    commit.spawn({ kind: "billOverage", periodId: period.id });
  }
}

async function attempt({ catalogue }: Commit, bill: Bill, context: TaskContext): Promise<Attempt> {
  const stripe = await context.stripe();
  if (!stripe) return { result: "stopped", cause: NO_KEY, mayPass: false };
  if (!bill.stripeCustomerId)
    return { result: "stopped", cause: "The customer has no verified Stripe customer", mayPass: false };
  const window = openWindow(context.clock.now() - bill.createdAt);
  if (window === null) return { result: "stopped", cause: "Stripe has not confirmed its invoice", mayPass: true };
  try {
    return {
      result: "issued",
      ...(await issueInvoice(stripe, context.clock, catalogue.identity, bill as AddressedBill, window)),
    };
  } catch (error) {
    if (error instanceof RefusedError) return { result: "stopped", cause: error.message, mayPass: false };
    const { cause, summary } = failureOf(error);
    return { result: "stopped", cause: summary, mayPass: cause === "busy" };
  }
}

export async function billOverage(commit: Commit, task: TaskOf<"billOverage">, context: TaskContext): Promise<void> {
  const { periodId } = task;
  const { bill } = await commit.read(bills, periodId);
  if (!bill || bill.status === "invoiced") return;
  const listed = concernKey("overage_unbilled", periodId);
  // Whoever dismisses it may have billed it by hand.
  if (bill.status === "unbilled" && !(await getOne(commit.store, listed))) return;

  const stripeCustomerId = bill.stripeCustomerId ?? (await payerOf(commit, bill));
  if (stripeCustomerId !== bill.stripeCustomerId) {
    await commit.update(bills, periodId, { bill: { ...bill, stripeCustomerId } });
    return commit.spawn(task);
  }

  const outcome = await attempt(commit, bill, context);
  if (outcome.result === "issued") {
    const { invoice, readAt } = outcome;
    await commit.update(bills, periodId, { bill: { ...bill, status: "invoiced", stripeInvoiceId: invoice.id } });
    if (bill.status === "unbilled") commit.remove(listed);
    if (readAt !== null)
      await importObject(commit, { objectType: "invoice", object: invoice, readAt, isBackfill: false });
    return;
  }
  const age = commit.now - bill.createdAt;
  // It is listed once, since to list it again could undo a dismissal that came in between.
  if (bill.status === "pending" && (!outcome.mayPass || age >= PATIENCE_MS)) {
    const detail = `${bill.key}, ${moneyText(bill.amount, bill.currency)}: ${outcome.cause}`;
    putAttention(commit, periodId, { kind: "overage_unbilled", customerId: bill.customerId, detail }, bill.createdAt);
    await commit.update(bills, periodId, { bill: { ...bill, status: "unbilled" } });
  }
  tryAgainLater(commit, context, task, bill.createdAt);
}
