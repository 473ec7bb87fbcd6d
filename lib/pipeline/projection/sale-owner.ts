import {
  claimOf,
  type Naming,
  namesOwner,
  type Owner,
  type Placement,
  placementOf,
  placementWith,
} from "../../billing/customers/ownership.ts";
import { anonymousSale } from "../../billing/events/anonymous.ts";
import type { SaleState } from "../../billing/facts/facts.ts";
import { latest, mapStates } from "../../billing/facts/history.ts";
import { paymentStatus, type SaleFacts } from "../../billing/purchases/sale.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { invoices, payers, payments, sessions, subscriptions } from "../records/records.ts";
import { inheritErasure } from "./erasure.ts";
import { follow } from "./follow.ts";
import { listWithOwner } from "./listing.ts";
import { derivePayer, fileClaim } from "./payer.ts";
import { isPayerErased, place } from "./placement.ts";
import type { SaleGroup } from "./sales.ts";

async function saleState(commit: Commit, id: string): Promise<SaleState> {
  return latest(((await commit.read(sessions, id)).facts as SaleFacts).history);
}

/** An invoice or a session can be assigned, and an invoice can name an owner, without being a sale. */
export async function namingOfGroup(commit: Commit, group: SaleGroup): Promise<Naming> {
  const { sessionId, invoice, saleIds } = group;
  const session = sessionId ? await commit.read(sessions, sessionId) : null;
  const checkout = session?.facts && latest(session.facts.history);
  const assignments = [session?.assignment, invoice?.assignment];
  const metadata = [checkout?.metadata, invoice?.history ? latest(invoice.history).metadata : undefined];
  for (const id of group.paymentIds) {
    assignments.push((await commit.read(payments, id)).assignment);
    if (saleIds.includes(id)) metadata.push((await saleState(commit, id)).metadata);
  }
  return { assignments, metadata, reference: checkout?.clientReferenceId ?? null };
}

/** Says whether anyone's details had to go. */
async function eraseDetails(commit: Commit, { saleIds }: SaleGroup, placement: Placement): Promise<boolean> {
  const payer = await isPayerErased(commit, placement);
  let isAnyErased = payer;
  for (const id of saleIds) {
    const owner = await inheritErasure(commit, sessions, id, placement);
    if (!owner && !payer) continue;
    isAnyErased = true;
    const facts = (await commit.read(sessions, id)).facts as SaleFacts;
    const history = mapStates(facts.history, (state) =>
      anonymousSale(commit.catalogue.identity, state, { owner, payer }),
    );
    await commit.update(sessions, id, { facts: { ...facts, history } });
  }
  return isAnyErased;
}

/** Null while the subscription has not arrived. */
async function ownerOfSubscription(commit: Commit, subscriptionId: string, invoiceId: string): Promise<Owner | null> {
  const { snapshot, placement } = await commit.read(subscriptions, subscriptionId);
  if (snapshot && placement) return { customerId: placement.customerId, basis: placement.basis, inherited: true };
  await follow(commit, subscriptions, subscriptionId, refOf(invoices.kind, invoiceId));
  return null;
}

/**
 * Files the claim of a group's leading sale, and lists it with its owner. What is bought on a subscription's invoice
 * goes with that subscription, and is null while it waits for it.
 */
export async function placeSale(commit: Commit, group: SaleGroup, id: string): Promise<Placement | null> {
  const { identity } = commit.catalogue;
  const { created, payerId, contact, source, isPurchase } = await saleState(commit, id);
  const object = { objectId: id, created, payerId, contact };
  const naming = await namingOfGroup(commit, group);
  // An invoice files its own claim.
  const named = source === "invoice" ? null : claimOf(identity, naming, object);
  // What was typed into a checkout that was never paid says nothing of who pays.
  const hasFailed = paymentStatus((await commit.read(sessions, id)).facts as SaleFacts) === "failed";
  const claim = hasFailed && named?.owner.basis === "reference" ? null : named;
  await fileClaim(commit, sessions, id, claim);

  const subscriptionId = group.invoice?.history && latest(group.invoice.history).subscriptionId;
  const isNamed = namesOwner(identity, naming);
  const inherited =
    subscriptionId && !isNamed && (await ownerOfSubscription(commit, subscriptionId, group.invoiceId as string));
  if (subscriptionId && inherited === null && !(await commit.peek(sessions, id)).snapshot) return null;
  const payer = payerId ? await derivePayer(commit, payerId) : null;
  const decided = inherited
    ? placementWith(inherited, object, payer, "purchase")
    : placementOf(identity, naming, object, payer, "purchase");
  const placement = (await eraseDetails(commit, group, decided)) ? { ...decided, contact: null } : decided;

  if (payerId && !claim) await follow(commit, payers, payerId, refOf(sessions.kind, id));
  if (isPurchase) await place(commit, sessions, id, LISTS.purchases, placement);
  else if (isNamed) await place(commit, sessions, id, LISTS.otherSessions, placement);
  else await listWithOwner(commit, sessions, id, LISTS.otherSessions, null);
  return placement;
}
