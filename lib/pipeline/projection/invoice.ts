import { isDeepStrictEqual } from "node:util";
import { anonymousInvoice } from "../../billing/events/anonymous.ts";
import type { FactOf, InvoiceState } from "../../billing/facts/facts.ts";
import { latest, mapStates, observe } from "../../billing/facts/history.ts";
import { hasFailedPayment, invoiceSnapshot } from "../../billing/payments/invoice.ts";
import { receiptNotice } from "../../billing/subscriptions/notices.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { LISTS, listKey, type Pointer } from "../records/pointers.ts";
import { customers, type InvoiceRecord, invoices, payers, payments, subscriptions } from "../records/records.ts";
import { setConcerns } from "./concerns.ts";
import { refreshDisputes } from "./dispute.ts";
import { inheritErasure } from "./erasure.ts";
import { follow } from "./follow.ts";
import { wasOvertaken } from "./quiet.ts";

const sortedUnion = (ids: string[], id: string): string[] => [...new Set([...ids, id])].sort();

const parentOf = ({ subscriptionId, payerId }: InvoiceState): Ref =>
  subscriptionId ? refOf("subscription", subscriptionId) : refOf("payer", payerId);

export async function linkPayment(commit: Commit, invoiceId: string, paymentId: string): Promise<void> {
  const record = await commit.open(invoices, invoiceId);
  if (record.paymentIds.includes(paymentId)) return;
  record.paymentIds = sortedUnion(record.paymentIds, paymentId);
  const payment = await commit.open(payments, paymentId);
  payment.invoiceIds = sortedUnion(payment.invoiceIds, invoiceId);
  await refreshPayment(commit, paymentId, record);
}

async function refreshPayment(commit: Commit, paymentId: string, { snapshot, erased }: InvoiceRecord): Promise<void> {
  const payment = await commit.open(payments, paymentId);
  if (erased && snapshot) await inheritErasure(commit, payment, snapshot.customerId);
  await refreshDisputes(commit, payment);
}

export async function applyInvoice(commit: Commit, { id, observation, paymentIds }: FactOf<"invoice">): Promise<void> {
  const record = await commit.open(invoices, id);
  const parent = record.history && parentOf(latest(record.history));
  const isOvertaken = wasOvertaken(record, observation);
  if (isOvertaken) record.receiptNoticed = false;
  record.history = observe(record.history, observation);
  if (record.erased) record.history = mapStates(record.history, anonymousInvoice);
  // The receivers are owed this invoice, even if a quiet backfill is what ends its wait.
  if (!commit.cause.quiet) record.isOwed = true;
  // Whoever moves the parent moves its invoices too, so an invoice that has an owner need not look again.
  if (record.snapshot && parent === parentOf(latest(record.history))) {
    announce(commit, id, record, latest(record.history), record.snapshot.customerId, isOvertaken);
  } else {
    await refreshInvoice(commit, id);
  }
  for (const paymentId of paymentIds) await linkPayment(commit, id, paymentId);
}

/** Null while the invoice has to wait. */
async function findOwner(commit: Commit, ref: Ref, { subscriptionId, payerId }: InvoiceState): Promise<string | null> {
  if (!subscriptionId) return (await follow(commit, payers, payerId, ref)).owner?.customerId ?? null;
  const { snapshot } = await commit.open(subscriptions, subscriptionId);
  if (!snapshot) await follow(commit, subscriptions, subscriptionId, ref);
  return snapshot?.customerId ?? null;
}

export async function refreshInvoice(commit: Commit, id: string): Promise<void> {
  const ref = refOf("invoice", id);
  const record = await commit.open(invoices, id);
  if (!record.history) return;
  const state = latest(record.history);
  const previousOwner = record.snapshot?.customerId;
  const customerId = (await findOwner(commit, ref, state)) ?? previousOwner;
  if (!customerId)
    return setConcerns(commit, record, id, null, { invoice_waiting: state.subscriptionId ?? state.payerId });

  if (await inheritErasure(commit, record, customerId)) record.history = mapStates(record.history, anonymousInvoice);
  announce(commit, id, record, latest(record.history), customerId);
  for (const paymentId of record.paymentIds) await refreshPayment(commit, paymentId, record);
  if (customerId === previousOwner) return;
  await commit.touch(customers, customerId);
  if (record.listedAs) commit.remove(record.listedAs);
  record.listedAs = listKey(LISTS.invoices, { customerId, created: state.created, objectId: id });
  commit.put(record.listedAs, { ref, parent: parentOf(state) } satisfies Pointer);
}

function announce(
  commit: Commit,
  id: string,
  record: InvoiceRecord,
  state: InvoiceState,
  customerId: string,
  isNews = false,
): void {
  const invoice = invoiceSnapshot(id, state, customerId);
  if (isNews || !isDeepStrictEqual(invoice, record.snapshot))
    commit.emit({ type: "invoice.updated", data: { invoice } }, refOf("invoice", id));
  record.snapshot = invoice;
  if (invoice.status === "paid" && !record.receiptNoticed) {
    record.receiptNoticed = true;
    if (commit.catalogue.notices) {
      commit.emit({ type: "notice.created", data: { notice: receiptNotice(invoice) } }, refOf("invoice", id));
    }
  }
  setConcerns(commit, record, id, customerId, { payment_failed: hasFailedPayment(state) });
}
