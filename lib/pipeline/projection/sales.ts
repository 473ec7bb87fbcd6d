import type { SaleState } from "../../billing/facts/facts.ts";
import { latest } from "../../billing/facts/history.ts";
import { matchOrder } from "../../billing/purchases/order.ts";
import type { PaymentIds, Sale } from "../../billing/purchases/purchase.ts";
import { needsLineItems, type SaleFacts } from "../../billing/purchases/sale.ts";
import type { Commit } from "../../engine/commit.ts";
import { type InvoiceRecord, invoices, type PaymentRecord, payments, sessions } from "../records/records.ts";

/** All that is known of one payment. */
export interface SaleGroup extends PaymentIds {
  /** Those that have arrived: the session, the invoice, and then PaymentIntents. */
  saleIds: string[];
  paymentIds: string[];
  invoice: Readonly<InvoiceRecord> | null;
  payment: Readonly<PaymentRecord> | null;
}

/** Before 2025-03-31, an invoice could be paid by a charge that has no PaymentIntent. */
const isIntent = (paymentId: string): boolean => !/^(ch|py)_/.test(paymentId);

/** An app can put any order's reference on a payment, so a session that was paid otherwise is not this payment's. */
async function sessionOfPayment(commit: Commit, paymentId: string): Promise<string | null> {
  const { sessionId } = await commit.read(payments, paymentId);
  const facts = sessionId && (await commit.read(sessions, sessionId)).facts;
  return facts && latest(facts.history).paymentId !== paymentId ? null : sessionId;
}

async function ofInvoice(commit: Commit, invoiceId: string): Promise<Omit<SaleGroup, "saleIds">> {
  const invoice = await commit.read(invoices, invoiceId);
  const { paymentIds } = invoice;
  let sessionId = invoice.sessionId ?? null;
  for (const id of paymentIds) sessionId ??= await sessionOfPayment(commit, id);
  return { sessionId, invoiceId, paymentId: paymentIds.find(isIntent) ?? null, paymentIds, invoice, payment: null };
}

async function ofPayment(commit: Commit, paymentId: string): Promise<Omit<SaleGroup, "saleIds">> {
  const payment = await commit.read(payments, paymentId);
  const invoiceId = payment.purchasedInvoiceId ?? payment.invoiceIds[0] ?? null;
  const invoice = invoiceId ? await commit.read(invoices, invoiceId) : null;
  const sessionId = (await sessionOfPayment(commit, paymentId)) ?? invoice?.sessionId ?? null;
  return { sessionId, invoiceId, paymentId, paymentIds: invoice?.paymentIds ?? [paymentId], invoice, payment };
}

async function tiesOf(
  commit: Commit,
  id: string,
  { source, paymentId, invoiceId }: SaleState,
): Promise<Omit<SaleGroup, "saleIds">> {
  if (source === "invoice") return ofInvoice(commit, id);
  if (paymentId) return { ...(await ofPayment(commit, paymentId)), ...(!source && { sessionId: id }) };
  if (invoiceId) return { ...(await ofInvoice(commit, invoiceId)), sessionId: id };
  return { sessionId: id, invoiceId: null, paymentId: null, paymentIds: [], invoice: null, payment: null };
}

/** Flags on the invoice and the payment say which sales exist, which spares a billed check on each that does not. */
export async function findGroup(commit: Commit, id: string, state: SaleState): Promise<SaleGroup> {
  const ties = await tiesOf(commit, id, state);
  const { sessionId, invoiceId, invoice } = ties;
  const saleIds: string[] = [];
  if (sessionId && (await commit.read(sessions, sessionId)).facts) saleIds.push(sessionId);
  if (invoiceId && invoice?.isSale) saleIds.push(invoiceId);
  for (const paymentId of ties.paymentIds) if ((await commit.read(payments, paymentId)).isSale) saleIds.push(paymentId);
  return { ...ties, saleIds };
}

/** Matches a sale's order, and asks Stripe for its line items if they could change it. */
export async function matchSale(commit: Commit, id: string): Promise<Sale> {
  const { catalogue } = commit;
  const { lineItems, lookup, order: known, ...record } = await commit.read(sessions, id);
  const facts = record.facts as SaleFacts;
  const state = latest(facts.history);
  const order = matchOrder(catalogue, state, lineItems, known);
  const isUnclear = lineItems === null && needsLineItems(catalogue, state, order);
  const asks = isUnclear && (!lookup || (lookup.finished && lookup.revision !== catalogue.revision));
  if (asks) {
    await commit.update(sessions, id, { lookup: { revision: catalogue.revision, finished: false } });
    commit.spawn({ kind: "fetchLineItems", sessionId: id, tries: 0 });
  }
  // `purchase.completed` is sent once and with its full grants, so a first order waits for the line items.
  if (asks || (isUnclear && !lookup?.finished)) return { id, facts, order: known };
  await commit.update(sessions, id, { order });
  return { id, facts, order };
}
