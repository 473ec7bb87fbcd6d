// What billhook owes itself to invoice: one bill for each period that closes with overage.
import { localId } from "../../../billing/common/digest.ts";
import type { OverageInvoice } from "../../../billing/wire/selling.ts";
import type { OveragePeriod } from "../../../billing/wire/usage.ts";
import type { ReadStore } from "../../../engine/store/store.ts";
import { readRecords, type Table } from "../../../engine/store/tables.ts";

export interface Bill {
  customerId: string;
  key: string;
  period: OveragePeriod;
  amount: number;
  currency: string;
  createdAt: number;
  /** Fixed before Stripe is first asked, so that every later try looks among the same invoices. */
  stripeCustomerId: string | null;
  status: OverageInvoice["status"];
  stripeInvoiceId: string | null;
}

/** By the period's id. They are kept for good. */
export const bills: Table<{ bill: Bill | null }> = { kind: "overage", blank: { bill: null } };

function invoiceOf({ status, amount, currency, stripeInvoiceId }: Bill): OverageInvoice {
  return { status, amount, currency, invoiceId: stripeInvoiceId && localId("inv", stripeInvoiceId), stripeInvoiceId };
}

export async function withInvoices<Period extends { id: string }>(
  store: ReadStore,
  periods: readonly Period[],
): Promise<(Period & { invoice: OverageInvoice | null })[]> {
  const records = await readRecords(
    store,
    bills,
    periods.map(({ id }) => id),
  );
  return periods.map((period, n) => {
    const bill = records[n]?.bill;
    return { ...period, invoice: bill ? invoiceOf(bill) : null };
  });
}
