// The app's own word on whose a Stripe object is, which outranks all that Stripe says.
import { isDeepStrictEqual } from "node:util";
import { own } from "../../billing/common/collections.ts";
import { type Assignment, latestAssignment, type Naming, type Owner } from "../../billing/customers/ownership.ts";
import { latest } from "../../billing/facts/history.ts";
import type { Ownership } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { refOf } from "../../engine/store/keys.ts";
import { deriveStale } from "../../pipeline/projection/derive.ts";
import { derivePayer } from "../../pipeline/projection/payer.ts";
import { markPaidForStale } from "../../pipeline/projection/payment.ts";
import { refresh, refreshFirstGrants, refreshSubscription } from "../../pipeline/projection/refresh.ts";
import { namingOfGroup } from "../../pipeline/projection/sale-owner.ts";
import { findGroup } from "../../pipeline/projection/sales.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import {
  type InvoiceRecord,
  invoices,
  payers,
  payments,
  sessions,
  subscriptions,
} from "../../pipeline/records/records.ts";

/** The customer, or null to undo an earlier assignment. Each gives the object's owner, once it has arrived. */
type Assign = (commit: Commit, id: string, customerId: string | null) => Promise<Pick<Owner, "customerId"> | null>;

/** Later than each that is known, however the clock has moved. */
const nextAssignment = ({ now }: Commit, customerId: string | null, known: Naming["assignments"]): Assignment => ({
  customerId,
  at: Math.max(now, (latestAssignment(known)?.at ?? 0) + 1),
});

export async function assignPayer(commit: Commit, id: string, customerId: string | null): Promise<Owner | null> {
  const before = await commit.read(payers, id);
  await commit.update(payers, id, { apiOwner: customerId });
  if (customerId === null && !before.owner) return null;
  const owner = await derivePayer(commit, id);
  if (before.hasFollowers && !isDeepStrictEqual(before.owner, owner)) await refreshFirstGrants(commit, id);
  return owner;
}

async function assignSubscription(commit: Commit, id: string, customerId: string | null): Promise<Owner | null> {
  const { assignment } = await commit.read(subscriptions, id);
  await commit.update(subscriptions, id, { assignment: nextAssignment(commit, customerId, [assignment]) });
  await refreshSubscription(commit, id);
  return (await commit.read(subscriptions, id)).placement;
}

/** The assignments and the owner of the purchase that any of these is part of. */
async function purchaseOf(
  commit: Commit,
  saleIds: (string | null | undefined)[],
): Promise<{ assignments: Naming["assignments"]; owner: Owner | null }> {
  for (const id of saleIds) {
    const facts = id ? (await commit.read(sessions, id)).facts : null;
    if (!id || !facts) continue;
    const group = await findGroup(commit, id, latest(facts.history));
    let owner: Owner | null = null;
    for (const saleId of group.saleIds) owner ??= (await commit.read(sessions, saleId)).placement;
    return { assignments: (await namingOfGroup(commit, group)).assignments, owner };
  }
  return { assignments: [], owner: null };
}

async function assignSession(commit: Commit, id: string, customerId: string | null): Promise<Owner | null> {
  const { subscriptionId, assignment } = await commit.read(sessions, id);
  if (subscriptionId) return assignSubscription(commit, subscriptionId, customerId);
  const { assignments } = await purchaseOf(commit, [id]);
  await commit.update(sessions, id, { assignment: nextAssignment(commit, customerId, [assignment, ...assignments]) });
  await refresh(commit, { kind: "refresh", refs: [refOf(sessions.kind, id)] });
  return (await purchaseOf(commit, [id])).owner;
}

function refuseIfRenewal({ history, purchaseOwner }: Readonly<InvoiceRecord>): void {
  const subscriptionId = history && latest(history).subscriptionId;
  if (!subscriptionId || purchaseOwner) return;
  throw new RefusedError("conflict", `This belongs with its subscription. Assign ${subscriptionId} instead`);
}

async function ownerOfInvoice(commit: Commit, id: string | undefined): Promise<Pick<Owner, "customerId"> | null> {
  return id ? (await commit.read(invoices, id)).snapshot : null;
}

async function assignInvoice(
  commit: Commit,
  id: string,
  customerId: string | null,
): Promise<Pick<Owner, "customerId"> | null> {
  const invoice = await commit.read(invoices, id);
  refuseIfRenewal(invoice);
  const saleIds = [id, invoice.sessionId, ...invoice.paymentIds];
  const { assignments } = await purchaseOf(commit, saleIds);
  await commit.update(invoices, id, {
    assignment: nextAssignment(commit, customerId, [invoice.assignment, ...assignments]),
  });
  await refresh(commit, { kind: "refresh", refs: [refOf(invoices.kind, id)] });
  return (await purchaseOf(commit, saleIds)).owner ?? ownerOfInvoice(commit, id);
}

async function assignPayment(
  commit: Commit,
  id: string,
  customerId: string | null,
): Promise<Pick<Owner, "customerId"> | null> {
  const payment = await commit.read(payments, id);
  const invoiceId = payment.purchasedInvoiceId ?? payment.invoiceIds[0];
  const invoice = invoiceId ? await commit.read(invoices, invoiceId) : null;
  if (invoice) refuseIfRenewal(invoice);
  const saleIds = [id, payment.sessionId, invoiceId];
  const { assignments } = await purchaseOf(commit, saleIds);
  const known = [payment.assignment, invoice?.assignment, ...assignments];
  await commit.update(payments, id, { assignment: nextAssignment(commit, customerId, known) });
  await markPaidForStale(commit, id);
  await deriveStale(commit);
  return (await purchaseOf(commit, saleIds)).owner ?? ownerOfInvoice(commit, invoiceId);
}

const BY_PREFIX: Readonly<Record<string, Assign>> = {
  cus: assignPayer,
  acct: assignPayer,
  sub: assignSubscription,
  cs: assignSession,
  in: assignInvoice,
  pi: assignPayment,
};

/** billhook's own ids for subscriptions start as Stripe's do, and go on in hexadecimal. */
const LOCAL_SUBSCRIPTION_ID = /^sub_[0-9a-f]{24}$/;

/** Whom the commit takes something from. */
function formerOwner(commit: Commit, customerId: string | undefined): string | null {
  const owners = [
    ...commit.edits(subscriptions).map(({ before }) => before.placement),
    ...commit.edits(sessions).map(({ before }) => before.placement),
    ...commit.edits(invoices).map(({ before }) => before.snapshot),
    ...commit.edits(payers).map(({ before }) => before.owner),
  ];
  const former = owners.find(Boolean)?.customerId;
  return former !== undefined && former !== customerId ? former : null;
}

/** An object that has not arrived is assigned when it does, so that a success page need not wait for the webhook. */
export async function assignOwner(
  context: PipelineContext,
  stripeId: string,
  customerId: string | null,
): Promise<Ownership> {
  const assign = own(BY_PREFIX, /^([a-z]+)_[\w-]+$/.exec(stripeId)?.[1] ?? "");
  if (!assign || LOCAL_SUBSCRIPTION_ID.test(stripeId)) {
    const kinds = "a customer (cus_), subscription (sub_), session (cs_), invoice (in_) or PaymentIntent (pi_)";
    throw new RefusedError("invalid", `stripeId: expected Stripe's id of ${kinds}`);
  }
  const { result } = await commitRequest(context, async (commit): Promise<Ownership> => {
    const owner = await assign(commit, stripeId, customerId);
    const previousCustomerId = owner && formerOwner(commit, owner.customerId);
    return { stripeId, customerId: owner?.customerId ?? customerId, previousCustomerId, known: owner !== null };
  });
  return result;
}
