// Derives an invoice: whose it is, its snapshot and receipt, and what it says of its subscription.

import { isDeepStrictEqual } from "node:util";
import { hasChanged } from "../../billing/common/snapshots.ts";
import { claimOf, dependsOnPayer, type Naming, placementOf } from "../../billing/customers/ownership.ts";
import { anonymousInvoice } from "../../billing/events/anonymous.ts";
import type { InvoiceState } from "../../billing/facts/facts.ts";
import { latest, mapStates } from "../../billing/facts/history.ts";
import { withCreditNotes } from "../../billing/payments/credit-notes.ts";
import { earnsReceipt, hasFailedPayment, invoiceSnapshot } from "../../billing/payments/invoice.ts";
import { NOTHING_RETURNED, type Returned } from "../../billing/payments/returned.ts";
import { noteInvoice } from "../../billing/subscriptions/invoice-evidence.ts";
import { receiptNotice } from "../../billing/subscriptions/notices.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { LISTS, listKey, type Pointer } from "../records/pointers.ts";
import { customers, type InvoiceRecord, invoices, payers, subscriptions } from "../records/records.ts";
import { raiseAttention } from "./attention.ts";
import { inheritErasure } from "./erasure.ts";
import { follow } from "./follow.ts";
import { fileClaim } from "./payer.ts";
import { followPaidFor } from "./payment.ts";

type Stored = Readonly<InvoiceRecord>;

const parentOf = ({ subscriptionId, payerId }: InvoiceState): Ref =>
  subscriptionId ? refOf(subscriptions.kind, subscriptionId) : refOf(payers.kind, payerId);

export const returnedOfInvoice = (record: Stored): Returned =>
  withCreditNotes(record, record.returned ?? NOTHING_RETURNED);

async function informSubscription(commit: Commit, id: string, record: Stored, state: InvoiceState): Promise<void> {
  if (!state.subscriptionId) return;
  const { invoices: known } = await commit.peek(subscriptions, state.subscriptionId);
  const evidence = noteInvoice(known, id, state, record.paidAt, returnedOfInvoice(record));
  if (isDeepStrictEqual(evidence, known)) return;
  await commit.update(subscriptions, state.subscriptionId, { invoices: evidence });
  commit.stale.add(refOf(subscriptions.kind, state.subscriptionId));
}

/** Null while it has to wait. Whoever moves a subscription moves its invoices, so one that stays relies on nothing. */
async function ownerBySubscription(
  commit: Commit,
  id: string,
  record: Stored,
  subscriptionId: string,
): Promise<string | null> {
  const { snapshot } = await commit.peek(subscriptions, subscriptionId);
  if (!snapshot) {
    await follow(commit, subscriptions, subscriptionId, refOf(invoices.kind, id));
    return null;
  }
  const { customerId } = snapshot;
  if (customerId === record.snapshot?.customerId) return customerId;
  // A move writes the old owner, and so does this commit. So one that comes after these two reads is a conflict, and
  // one that came before shows in the second. That spares a billed check on the subscription.
  await commit.touch(customers, customerId);
  const present = await readRecord(commit.store, subscriptions, subscriptionId);
  if (present.snapshot?.customerId !== customerId) await commit.read(subscriptions, subscriptionId);
  return customerId;
}

async function isPayerErased(commit: Commit, { subscriptionId, payerId }: InvoiceState): Promise<boolean> {
  if (subscriptionId) return (await commit.peek(subscriptions, subscriptionId)).isPayerErased === true;
  return (await commit.peek(payers, payerId)).erased === true;
}

/** Null while nothing but invoices has mentioned its payer, and it names no one. */
async function ownerOfOneOff(commit: Commit, id: string, record: Stored, state: InvoiceState): Promise<string | null> {
  const { identity } = commit.catalogue;
  const { payerId, created, metadata } = state;
  const naming: Naming = { assignments: [record.assignment], metadata: [metadata], reference: null };
  const object = { objectId: id, created, payerId, contact: null };
  await fileClaim(commit, invoices, id, claimOf(identity, naming, object));
  if (record.purchaseOwner) return record.purchaseOwner.customerId;

  const { owner: payer } = await commit.peek(payers, payerId);
  const placement = placementOf(identity, naming, object, payer, "invoice");
  if (dependsOnPayer(placement)) await follow(commit, payers, payerId, refOf(invoices.kind, id));
  return payer || placement.basis !== "stripe" ? placement.customerId : null;
}

async function listWithCustomer(
  commit: Commit,
  id: string,
  record: Stored,
  state: InvoiceState,
  customerId: string,
): Promise<void> {
  const listedAs = listKey(LISTS.invoices, { customerId, created: state.created, objectId: id });
  if (!(await commit.touch(customers, customerId)).mentioned) {
    await commit.update(customers, customerId, { mentioned: true });
    commit.stale.add(refOf(customers.kind, customerId));
  }
  if (record.listedAs) commit.remove(record.listedAs);
  commit.put(listedAs, { ref: refOf(invoices.kind, id), parent: parentOf(state) } satisfies Pointer);
  await commit.update(invoices, id, { listedAs });
}

export async function deriveInvoice(commit: Commit, id: string): Promise<void> {
  const { catalogue } = commit;
  const ref = refOf(invoices.kind, id);
  const record = await commit.read(invoices, id);
  if (!record.history) return;
  const known = latest(record.history);
  const { subscriptionId } = known;
  await informSubscription(commit, id, record, known);
  const owner = await (subscriptionId
    ? ownerBySubscription(commit, id, record, subscriptionId)
    : ownerOfOneOff(commit, id, record, known));
  const customerId = owner ?? record.snapshot?.customerId;
  if (!customerId)
    return raiseAttention(commit, invoices, id, null, { invoice_waiting: subscriptionId ?? known.payerId });
  const erased = {
    owner: await inheritErasure(commit, invoices, id, { customerId }),
    payer: await isPayerErased(commit, known),
  };

  const history = mapStates(record.history, (each) => anonymousInvoice(catalogue.identity, each, erased));
  const state = latest(history);
  const invoice = invoiceSnapshot(id, state, returnedOfInvoice(record), customerId);
  const isReceiptDue = earnsReceipt(state) && !record.receiptNoticed;
  const receiptNoticed = record.receiptNoticed || isReceiptDue;
  const hasMoved = customerId !== record.snapshot?.customerId;

  await commit.update(invoices, id, { history, snapshot: invoice, receiptNoticed, isOvertaken: undefined });
  await raiseAttention(commit, invoices, id, customerId, { payment_failed: hasFailedPayment(state) });
  if (hasMoved) await listWithCustomer(commit, id, record, state, customerId);
  if (hasMoved || erased.owner)
    for (const paymentId of record.paymentIds) await followPaidFor(commit, paymentId, customerId);
  if (record.isOvertaken || hasChanged(record.snapshot, invoice))
    commit.emit({ type: "invoice.updated", data: { invoice } }, ref);
  if (isReceiptDue && catalogue.notices)
    commit.emit({ type: "notice.created", data: { notice: receiptNotice(invoice) } }, ref);
}
