// A payment ties together the session, invoices and PaymentIntent that it paid, and carries the money that went back.

import { isDeepStrictEqual } from "node:util";
import { chunks, own } from "../../billing/common/collections.ts";
import { hasChanged } from "../../billing/common/snapshots.ts";
import { latestAssignment } from "../../billing/customers/ownership.ts";
import { latest } from "../../billing/facts/history.ts";
import { refundsByNotesOf } from "../../billing/payments/credit-notes.ts";
import { returnedForInvoice } from "../../billing/payments/invoice.ts";
import { disputeSnapshot, hasReturns } from "../../billing/payments/payment.ts";
import { totalReturned } from "../../billing/payments/returned.ts";
import type { InvoiceSnapshot, PurchaseSnapshot } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import { invoices, type PaymentRecord, payments, sessions } from "../records/records.ts";
import { inheritErasure } from "./erasure.ts";

/** A payment of more invoices than this leaves them to tasks, so that its commit stays within a transaction. */
const INVOICES_PER_COMMIT = 4;

const withId = (ids: readonly string[], id: string): string[] => [...new Set([...ids, id])].sort();

/** The records that may hold the purchase of a payment. */
function salesOfPayment(id: string, { sessionId, purchasedInvoiceId, isSale }: Readonly<PaymentRecord>): string[] {
  return [isSale ? id : [], purchasedInvoiceId ?? [], sessionId ?? []].flat();
}

/** Tells a payment which of its refunds are this invoice's, in case it paid others too. */
async function noteRefundsByNotes(commit: Commit, invoiceId: string, paymentId: string): Promise<void> {
  const invoice = await commit.read(invoices, invoiceId);
  const { refundsByNotes, invoiceIds } = await commit.read(payments, paymentId);
  // With several payments, the refunds could be of any.
  const refunds = invoice.paymentIds.length === 1 ? refundsByNotesOf(invoice) : [];
  if (isDeepStrictEqual(refunds, own(refundsByNotes, invoiceId) ?? [])) return;
  await commit.update(payments, paymentId, { refundsByNotes: { ...refundsByNotes, [invoiceId]: refunds } });
  if (invoiceIds.length > 1) await markPaidForStale(commit, paymentId);
}

/** Copies to an invoice what its payments know, and has it derived again, with the purchase that it is part of. */
export async function gatherPayments(commit: Commit, invoiceId: string): Promise<void> {
  const invoice = await commit.read(invoices, invoiceId);
  const paid: Readonly<PaymentRecord>[] = [];
  for (const id of invoice.paymentIds) {
    if (invoice.creditNotes) await noteRefundsByNotes(commit, invoiceId, id);
    const payment = await commit.read(payments, id);
    paid.push(payment);
    if (payment.isSale) commit.stale.add(refOf(sessions.kind, id));
    if (payment.sessionId) commit.stale.add(refOf(sessions.kind, payment.sessionId));
  }
  const returned = totalReturned(paid.map((payment) => returnedForInvoice(payment, invoiceId)));
  if (invoice.returned || returned.refunded || returned.disputed)
    await commit.update(invoices, invoiceId, { returned });
  const assignment = latestAssignment([invoice.assignment, ...paid.map((payment) => payment.assignment)]);
  await commit.update(invoices, invoiceId, { assignment });
  if (invoice.sessionId) commit.stale.add(refOf(sessions.kind, invoice.sessionId));
  if (invoice.isSale) commit.stale.add(refOf(sessions.kind, invoiceId));
  commit.stale.add(refOf(invoices.kind, invoiceId));
}

/** Has everything derived again that a payment paid for. */
export async function markPaidForStale(commit: Commit, id: string): Promise<void> {
  const payment = await commit.read(payments, id);
  for (const saleId of salesOfPayment(id, payment)) commit.stale.add(refOf(sessions.kind, saleId));
  commit.stale.add(refOf(payments.kind, id));
  const [now = [], ...later] = chunks(payment.invoiceIds, INVOICES_PER_COMMIT);
  for (const invoiceId of now) await gatherPayments(commit, invoiceId);
  for (const some of later) commit.spawn({ kind: "refresh", refs: some.map((each) => refOf(invoices.kind, each)) });
}

/** `amount` is how much of the invoice the payment paid, if Stripe has said. */
export async function linkPayment(
  commit: Commit,
  invoiceId: string,
  paymentId: string,
  amount: number | null,
): Promise<void> {
  const invoice = await commit.read(invoices, invoiceId);
  if (invoice.paymentIds.includes(paymentId) && amount === null) return;
  const payment = await commit.read(payments, paymentId);
  await commit.update(invoices, invoiceId, { paymentIds: withId(invoice.paymentIds, paymentId) });
  await commit.update(payments, paymentId, {
    invoiceIds: withId(payment.invoiceIds, invoiceId),
    ...(amount !== null && { invoiceAmounts: { ...payment.invoiceAmounts, [invoiceId]: amount } }),
  });
  // Another invoice changes the others' shares only of money that has gone back.
  if (hasReturns(payment)) await markPaidForStale(commit, paymentId);
  await gatherPayments(commit, invoiceId);
  if (invoice.erased && invoice.snapshot) await followPaidFor(commit, paymentId, invoice.snapshot.customerId);
}

async function firstSnapshot<Snapshot>(
  commit: Commit,
  table: Table<{ snapshot: Snapshot | null }>,
  ids: readonly string[],
): Promise<Snapshot | null> {
  for (const id of ids.slice(0, INVOICES_PER_COMMIT)) {
    const { snapshot } = await commit.read(table, id);
    if (snapshot) return snapshot;
  }
  return null;
}

/** Sends each of a payment's disputes that has changed, or has been matched to what was paid for. */
export async function deriveDisputes(commit: Commit, id: string): Promise<void> {
  const payment = await commit.read(payments, id);
  const disputes = Object.entries(payment.disputes);
  if (!disputes.length) return;
  const saleIds = [...salesOfPayment(id, payment), ...payment.invoiceIds];
  const purchase = await firstSnapshot<PurchaseSnapshot>(commit, sessions, [...new Set(saleIds)]);
  const invoice = await firstSnapshot<InvoiceSnapshot>(commit, invoices, payment.invoiceIds);

  const snapshots = Object.fromEntries(
    disputes.map(([disputeId, history]) => [disputeId, disputeSnapshot(disputeId, latest(history), purchase, invoice)]),
  );

  await commit.update(payments, id, { snapshots });
  for (const [disputeId, dispute] of Object.entries(snapshots)) {
    if (!hasChanged(own(payment.snapshots, disputeId) ?? null, dispute)) continue;
    commit.emit({ type: "dispute.updated", data: { dispute } }, refOf(payments.kind, id));
  }
}

/** A payment follows what it paid for: in its disputes' owner, and in an erasure. */
export async function followPaidFor(commit: Commit, id: string, customerId: string): Promise<void> {
  await inheritErasure(commit, payments, id, { customerId });
  commit.stale.add(refOf(payments.kind, id));
}
