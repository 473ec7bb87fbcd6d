import type { Findings } from "../../billing/attention/concerns.ts";
import { ownerFindings, type Placement } from "../../billing/customers/ownership.ts";
import type { SaleState } from "../../billing/facts/facts.ts";
import { latest } from "../../billing/facts/history.ts";
import { withCreditNotes } from "../../billing/payments/credit-notes.ts";
import { returnedOf } from "../../billing/payments/payment.ts";
import { NOTHING_RETURNED, type Returned } from "../../billing/payments/returned.ts";
import { isMatched } from "../../billing/purchases/order.ts";
import {
  decidePurchase,
  decisiveSale,
  howWellKnown,
  isStillPaid,
  leadingSale,
  mergedChange,
  type Sale,
} from "../../billing/purchases/purchase.ts";
import { orderFindings, type SaleFacts } from "../../billing/purchases/sale.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { heldPurchaseOf, invoices, payments, sessions } from "../records/records.ts";
import { raiseAttention } from "./attention.ts";
import { holdPurchase } from "./holdings.ts";
import { returnedOfInvoice } from "./invoice.ts";
import { listWithOwner } from "./listing.ts";
import { compareWithUntied } from "./look-alikes.ts";
import { fileClaim } from "./payer.ts";
import { followPaidFor } from "./payment.ts";
import { namingOfGroup, placeSale } from "./sale-owner.ts";
import { findGroup, matchSale, type SaleGroup } from "./sales.ts";

const NO_PURCHASE = { snapshot: null, held: [], completionSent: false };

/** Moves a purchase to its leading sale. If that has one too, they were one payment all along, and one of them ends. */
async function handOver(commit: Commit, fromId: string, toId: string): Promise<void> {
  const from = await commit.read(sessions, fromId);
  const to = await commit.read(sessions, toId);
  await fileClaim(commit, sessions, fromId, null);
  await listWithOwner(commit, sessions, fromId, LISTS.purchases, null);
  await raiseAttention(commit, sessions, fromId, null, {});
  const { snapshot, held, completionSent, spentBeforeMove, clock } = from;
  if (!snapshot) return;
  const isKept = howWellKnown(from) > howWellKnown(to);
  const [kept, ended] = isKept ? [from, to] : [to, from];
  await commit.update(sessions, fromId, NO_PURCHASE);
  await commit.update(sessions, toId, {
    completionSent: completionSent || to.completionSent,
    clock: Math.max(clock, to.clock),
    ...(isKept && { snapshot, held, ...(spentBeforeMove && { spentBeforeMove }) }),
  });
  await holdPurchase(commit, { before: heldPurchaseOf(ended), after: null });
  if (ended.clock > 0 && ended.snapshot && kept.snapshot && ended.snapshot.id !== kept.snapshot.id) {
    commit.emit(mergedChange(ended.snapshot, kept.snapshot.id), refOf(sessions.kind, isKept ? toId : fromId));
  }
}

function returnedOfGroup({ invoice, payment }: SaleGroup, leader: SaleState): Returned {
  if (invoice && (leader.source === "invoice" || !payment)) return returnedOfInvoice(invoice);
  const returned = payment ? returnedOf(payment) : NOTHING_RETURNED;
  return invoice ? withCreditNotes(invoice, returned) : returned;
}

async function findingsOf(
  commit: Commit,
  group: SaleGroup,
  sales: Sale[],
  placement: Placement,
  isPaid: boolean,
): Promise<Findings> {
  const { catalogue } = commit;
  const decisive = decisiveSale(sales);
  if (!isPaid || !decisive?.order) return {};
  const state = latest(decisive.facts.history);
  const isBought = isMatched(decisive.order);
  // A subscription's own payment may well name its plan.
  const paysSubscription = group.invoice?.history && latest(group.invoice.history).subscriptionId;
  if (state.source === "payment_intent" && paysSubscription && !isBought) return {};
  const { lineItems } = await commit.peek(sessions, decisive.id);
  const ofOwner =
    (isBought || !state.source) && ownerFindings(catalogue.identity, await namingOfGroup(commit, group), placement);
  return { ...orderFindings(catalogue, state, decisive.order, lineItems !== null), ...ofOwner };
}

/** Lets the invoice and the payments find the purchase, and follow it. */
async function informTies(
  commit: Commit,
  group: SaleGroup,
  sales: Sale[],
  { customerId, basis, inherited }: Placement,
): Promise<void> {
  const { invoiceId, paymentIds } = group;
  const hasInvoiceBought = sales.some(({ id, order }) => id === invoiceId && isMatched(order));
  for (const id of paymentIds) {
    const { purchasedInvoiceId: known } = await commit.read(payments, id);
    const isFirst = invoiceId && hasInvoiceBought && (known === undefined || invoiceId < known);
    if (isFirst) await commit.update(payments, id, { purchasedInvoiceId: invoiceId });
    await followPaidFor(commit, id, customerId);
  }
  if (!invoiceId) return;
  await commit.update(invoices, invoiceId, { purchaseOwner: { customerId, basis, inherited } });
  commit.stale.add(refOf(invoices.kind, invoiceId));
}

/** `id` is that of any of the purchase's sales. */
export async function derivePurchase(commit: Commit, id: string): Promise<void> {
  const { facts } = await commit.read(sessions, id);
  if (!facts) return;
  const group = await findGroup(commit, id, latest(facts.history));
  for (const saleId of group.saleIds) commit.stale.delete(refOf(sessions.kind, saleId));
  if (!latest(facts.history).isPurchase) return void (await placeSale(commit, group, id));

  const matched: Sale[] = [];
  for (const saleId of group.saleIds) matched.push(await matchSale(commit, saleId));
  const leaderId = leadingSale(matched).id;
  for (const saleId of group.saleIds) if (saleId !== leaderId) await handOver(commit, saleId, leaderId);
  const placement = await placeSale(commit, group, leaderId);
  if (!placement) return;

  // An erasure may have taken details out of their facts.
  const sales: Sale[] = [];
  for (const sale of matched) sales.push({ ...sale, facts: (await commit.read(sessions, sale.id)).facts as SaleFacts });
  const known = await commit.read(sessions, leaderId);
  const leader = latest(leadingSale(sales).facts.history);
  const returned = returnedOfGroup(group, leader);
  const isPurchase = heldPurchaseOf(known) !== null;
  const compared = leader.payerId && (await compareWithUntied(commit, leader.payerId, group, { sales, isPurchase }));
  const { lookAlike = null, waitsUntil = null } = compared || {};
  const purchaseFacts = { ...group, sales, returned, owner: placement, known };
  const decision = waitsUntil ? null : decidePurchase(purchaseFacts, commit.now);
  const isPaid = isStillPaid(decision?.snapshot, leader, returned);
  const findings = await findingsOf(commit, group, sales, placement, isPaid);
  const doubt = { possible_duplicate: isPaid && (lookAlike ?? false) };

  await raiseAttention(commit, sessions, leaderId, placement.customerId, { ...findings, ...doubt });
  await informTies(commit, group, sales, placement);
  if (!decision) return;
  const { changes, ...purchase } = decision;
  const after = await commit.update(sessions, leaderId, purchase);
  await holdPurchase(commit, { before: heldPurchaseOf(known), after: heldPurchaseOf(after) });
  if (purchase.completesBy && !known.completesBy) {
    commit.setTimer({ kind: "refresh", refs: [refOf(sessions.kind, leaderId)] }, purchase.completesBy);
  }
  for (const change of changes) commit.emit(change, refOf(sessions.kind, leaderId));
}
