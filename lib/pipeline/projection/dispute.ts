import { isDeepStrictEqual } from "node:util";
import { own } from "../../billing/common/collections.ts";
import { latest } from "../../billing/facts/history.ts";
import { disputeSnapshot } from "../../billing/payments/payment.ts";
import type { InvoiceSnapshot } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { invoices, type PaymentRecord, payments, sessions } from "../records/records.ts";

/** Sends each of a payment's disputes that has changed, or has been matched to what was paid for. */
export async function refreshDisputes(commit: Commit, payment: PaymentRecord): Promise<void> {
  const disputes = Object.entries(payment.disputes);
  if (!disputes.length) return;
  const purchase = payment.sessionId ? (await commit.open(sessions, payment.sessionId)).snapshot : null;
  let invoice: InvoiceSnapshot | null = null;
  for (const invoiceId of payment.invoiceIds) invoice ??= (await commit.open(invoices, invoiceId)).snapshot;

  for (const [id, history] of disputes) {
    const dispute = disputeSnapshot(id, latest(history), purchase, invoice);
    if (isDeepStrictEqual(dispute, own(payment.snapshots, id))) continue;
    payment.snapshots = { ...payment.snapshots, [id]: dispute };
    commit.emit(
      { type: "dispute.updated", data: { dispute } },
      `payment#${commit.seen(payments).find(({ after }) => after === payment)?.id}`,
    );
  }
}
