import { own } from "../../billing/common/collections.ts";
import { latestAssignment } from "../../billing/customers/ownership.ts";
import { type Fact, type FactOf, type SaleState, wasRead } from "../../billing/facts/facts.ts";
import { type History, latestAt, type Observation, observe } from "../../billing/facts/history.ts";
import { mergeReturn } from "../../billing/payments/payment.ts";
import { earliestPaidAt, mayBePurchase, mergeSale, predatesDeployment } from "../../billing/purchases/sale.ts";
import { noteEvidence } from "../../billing/subscriptions/notices.ts";
import { noteSpells, spellsOfHistory } from "../../billing/subscriptions/spells.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { readingSince } from "../deployment/deployment.ts";
import type { Announced } from "../records/records.ts";
import { invoices, payments, sessions, subscriptions } from "../records/records.ts";
import { deriveStale } from "./derive.ts";
import { mergePayer } from "./payer.ts";
import { gatherPayments, linkPayment, markPaidForStale } from "./payment.ts";
import { learnPrice } from "./price.ts";

/** Whether a quiet read of an object came in ahead of this event, so that its change was never announced. */
function wasOvertaken(record: Announced & { history: History<unknown> | null }, { at }: Observation<unknown>): boolean {
  const { clock, isOwed, history } = record;
  return clock === 0 && !isOwed && history !== null && !wasRead(at) && at < latestAt(history);
}

async function mergeSubscription(commit: Commit, fact: FactOf<"subscription">): Promise<void> {
  const { id, observation } = fact;
  const record = await commit.read(subscriptions, id);
  const isOvertaken = wasOvertaken(record, observation);
  const notices = isOvertaken ? { ...record.notices, dunned: {}, cancellationNoticed: false } : record.notices;
  const spells = record.spells ?? spellsOfHistory(record.history, notices.entered.past_due);
  await commit.update(subscriptions, id, {
    history: observe(record.history, observation),
    notices: noteEvidence(notices, fact, record.snapshot?.stripeStatus),
    spells: noteSpells(spells, observation),
    ...(isOvertaken && { isOvertaken }),
  });
  for (const { price } of observation.state.items) await learnPrice(commit, price, observation.at);
  commit.stale.add(refOf(subscriptions.kind, id));
}

/** The session that created a subscription is only evidence of whose it is. */
async function mergeCheckout(
  commit: Commit,
  subscriptionId: string,
  { id, observation }: FactOf<"session">,
): Promise<void> {
  const session = await commit.update(sessions, id, { subscriptionId });
  const { checkout, assignment } = await commit.read(subscriptions, subscriptionId);
  await commit.update(subscriptions, subscriptionId, {
    checkout: observe(checkout, observation),
    assignment: latestAssignment([assignment, session.assignment]),
  });
  commit.stale.add(refOf(subscriptions.kind, subscriptionId));
}

async function mergeIntoSale(
  commit: Commit,
  id: string,
  observation: Observation<SaleState>,
  isBackfill: boolean,
): Promise<void> {
  const { facts, lookup } = await commit.read(sessions, id);
  // A Stripe key may have been stored since the last lookup, so a new or replayed event earns another.
  await commit.update(sessions, id, {
    facts: mergeSale(facts, observation, isBackfill),
    lookup: lookup?.finished ? null : lookup,
  });
  commit.stale.add(refOf(sessions.kind, id));
}

async function predatesBillhook(
  commit: Commit,
  observation: Observation<SaleState>,
  isPaymentEvent: boolean,
): Promise<boolean> {
  return predatesDeployment(await readingSince(commit.store), observation, isPaymentEvent);
}

async function mergeSession(commit: Commit, fact: FactOf<"session">, isBackfill: boolean): Promise<void> {
  const { id, observation } = fact;
  const { subscriptionId, paymentId, invoiceId } = observation.state;
  if (subscriptionId) return mergeCheckout(commit, subscriptionId, fact);
  await mergeIntoSale(commit, id, observation, isBackfill);
  if (paymentId) await commit.update(payments, paymentId, { sessionId: id });
  if (invoiceId) await commit.update(invoices, invoiceId, { sessionId: id });
  if (invoiceId && paymentId) await linkPayment(commit, invoiceId, paymentId, null);
}

async function mergePaymentIntent(commit: Commit, fact: FactOf<"paymentIntent">, isBackfill: boolean): Promise<void> {
  const { id, observation, invoiceId } = fact;
  const isHistory = isBackfill || (await predatesBillhook(commit, observation, !wasRead(observation.at)));
  await mergeIntoSale(commit, id, observation, isHistory);
  const { sessionId } = await commit.read(payments, id);
  await commit.update(payments, id, { isSale: true, sessionId: sessionId ?? fact.sessionId });
  if (invoiceId) await linkPayment(commit, invoiceId, id, null);
}

async function mergeInvoice(commit: Commit, fact: FactOf<"invoice">, isBackfill: boolean): Promise<void> {
  const { id, observation, sale } = fact;
  const record = await commit.read(invoices, id);
  const isSale = sale !== null && (record.isSale || mayBePurchase(commit.catalogue, sale));
  const paidAt = earliestPaidAt([record.paidAt ?? [], sale && !wasRead(observation.at) ? observation.at : []].flat());
  await commit.update(invoices, id, {
    history: observe(record.history, observation),
    ...(paidAt !== null && { paidAt }),
    ...(isSale && { isSale }),
    ...(wasOvertaken(record, observation) && { isOvertaken: true, receiptNoticed: false }),
    // The receivers are owed this invoice, even if a quiet backfill is what ends its wait.
    ...(!commit.cause.quiet && { isOwed: true }),
  });
  if (isSale) {
    const asSale = { ...observation, state: sale, before: null };
    await mergeIntoSale(
      commit,
      id,
      asSale,
      isBackfill || (await predatesBillhook(commit, asSale, fact.isPaymentEvent)),
    );
  }
  for (const paymentId of fact.paymentIds) await linkPayment(commit, id, paymentId, null);
  // A purchase needs to know of its invoice's subscription, metadata and credit notes.
  if (record.purchaseOwner || record.isSale) await gatherPayments(commit, id);
  commit.stale.add(refOf(invoices.kind, id));
}

async function mergeCreditNote(commit: Commit, { id, invoiceId, observation }: FactOf<"creditNote">): Promise<void> {
  const { creditNotes } = await commit.read(invoices, invoiceId);
  const history = observe(own(creditNotes, id) ?? null, observation);
  await commit.update(invoices, invoiceId, { creditNotes: { ...creditNotes, [id]: history } });
  await gatherPayments(commit, invoiceId);
}

async function merge(commit: Commit, fact: Fact, isBackfill: boolean): Promise<void> {
  switch (fact.kind) {
    case "payer":
      return mergePayer(commit, fact);
    case "subscription":
      return mergeSubscription(commit, fact);
    case "session":
      return mergeSession(commit, fact, isBackfill);
    case "paymentIntent":
      return mergePaymentIntent(commit, fact, isBackfill);
    case "invoice":
      return mergeInvoice(commit, fact, isBackfill);
    case "invoicePayment":
      return linkPayment(commit, fact.invoiceId, fact.paymentId, fact.amount);
    case "creditNote":
      return mergeCreditNote(commit, fact);
    case "refund":
    case "charge":
    case "dispute":
      await commit.update(payments, fact.paymentId, mergeReturn(await commit.read(payments, fact.paymentId), fact));
      return markPaidForStale(commit, fact.paymentId);
  }
}

export async function applyFact(commit: Commit, fact: Fact, isBackfill = false): Promise<void> {
  await merge(commit, fact, isBackfill);
  await deriveStale(commit);
}
