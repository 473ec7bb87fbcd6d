import { withSubscription } from "../../billing/access/holdings.ts";
import { findProduct } from "../../billing/catalogue/catalogue.ts";
import { claimOf, type Naming, ownerFindings, type Placement, placementOf } from "../../billing/customers/ownership.ts";
import { anonymous, anonymousSale, anonymousSubscription } from "../../billing/events/anonymous.ts";
import { latest, latestAt, mapStates } from "../../billing/facts/history.ts";
import { dueNotice } from "../../billing/subscriptions/notices.ts";
import { spellsOfHistory } from "../../billing/subscriptions/spells.ts";
import { isGranting } from "../../billing/subscriptions/status.ts";
import {
  decideSubscription,
  type SubscriptionDecision,
  type SubscriptionFacts,
  subscriptionChanges,
} from "../../billing/subscriptions/subscription.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { LISTS } from "../records/pointers.ts";
import { customers, type SubscriptionRecord, subscriptions } from "../records/records.ts";
import { raiseAttention } from "./attention.ts";
import { inheritErasure } from "./erasure.ts";
import { refreshFollowers } from "./follow.ts";
import { changeHoldings } from "./holdings.ts";
import { derivePayer, fileClaim } from "./payer.ts";
import { isPayerErased, place } from "./placement.ts";
import { productOfPrice } from "./price.ts";

type Stored = Readonly<SubscriptionRecord>;

function namingOf({ history, checkout, assignment }: Stored): Naming {
  const session = checkout && latest(checkout);
  const metadata = [history ? latest(history).metadata : undefined, session?.metadata];
  return { assignments: [assignment], metadata, reference: session?.clientReferenceId ?? null };
}

function refreshInvoices(commit: Commit, id: string, listedWith: string): void {
  const parent = refOf(subscriptions.kind, id);
  commit.spawn({ kind: "refreshList", pk: refOf(customers.kind, listedWith), prefix: LISTS.invoices, parent });
}

async function eraseDetails(commit: Commit, id: string, placement: Placement): Promise<boolean> {
  const { identity } = commit.catalogue;
  const erased = {
    owner: await inheritErasure(commit, subscriptions, id, placement),
    payer: await isPayerErased(commit, placement),
  };
  if (!erased.payer) await commit.update(subscriptions, id, { isPayerErased: undefined });
  if (!erased.owner && !erased.payer) return false;
  const record = await commit.peek(subscriptions, id);
  const { history, checkout } = record;
  if (!erased.owner && !record.isPayerErased) {
    await commit.update(subscriptions, id, { isPayerErased: true });
    refreshInvoices(commit, id, placement.customerId);
  }
  await commit.update(subscriptions, id, {
    history: history && erased.owner ? mapStates(history, (state) => anonymous(identity, state)) : history,
    checkout: checkout && mapStates(checkout, (state) => anonymousSale(identity, state, erased)),
  });
  return true;
}

/** Null until the subscription or its session has arrived. */
async function placeSubscription(commit: Commit, id: string, record: Stored): Promise<Placement | null> {
  const { identity } = commit.catalogue;
  const session = record.checkout && latest(record.checkout);
  const known = record.history ? latest(record.history) : session;
  if (!known) return null;
  const { created, payerId } = known;
  const object = { objectId: id, created, payerId, contact: session?.contact ?? null };
  const naming = namingOf(record);
  // A session is opened before the subscription that it creates.
  const namedAt = Math.min(created, session?.created ?? created);
  await fileClaim(commit, subscriptions, id, claimOf(identity, naming, { ...object, created: namedAt }));

  const payer = payerId ? await derivePayer(commit, payerId) : null;
  const decided = placementOf(identity, naming, object, payer, "subscription");
  const placement = (await eraseDetails(commit, id, decided)) ? { ...decided, contact: null } : decided;
  await place(commit, subscriptions, id, LISTS.subscriptions, placement);
  return placement;
}

async function readFacts(
  commit: Commit,
  id: string,
  record: Stored,
  customerId: string,
): Promise<SubscriptionFacts | null> {
  const { history, checkout, notices, invoices, scheduledChange } = record;
  if (!history) return null;
  const productKeys: (string | null)[] = [];
  for (const { price } of latest(history).items) {
    productKeys.push(await productOfPrice(commit, price, latestAt(history), refOf(subscriptions.kind, id)));
  }
  const spells = record.spells ?? spellsOfHistory(history, notices.entered.past_due);
  const checkoutMetadata = checkout ? latest(checkout).metadata : {};
  return { id, customerId, history, spells, invoices, productKeys, checkoutMetadata, scheduledChange };
}

async function writeHoldings(
  commit: Commit,
  id: string,
  record: Stored,
  { snapshot, held }: SubscriptionDecision,
): Promise<void> {
  const ref = refOf(subscriptions.kind, id);
  await changeHoldings(commit, snapshot.customerId, (holdings) => withSubscription(holdings, id, held));
  const isPlanTried =
    (record.notices.hadTrial || snapshot.trialEnd) && !findProduct(commit.catalogue, snapshot.planKey)?.addOn;
  if (isPlanTried) await commit.update(customers, snapshot.customerId, { hadTrial: true });
  const formerOwner = record.snapshot?.customerId;
  if (formerOwner === undefined) {
    refreshFollowers(commit, ref, record);
  } else if (formerOwner !== snapshot.customerId) {
    await changeHoldings(commit, formerOwner, (holdings) => withSubscription(holdings, id, null));
    refreshInvoices(commit, id, formerOwner);
  }
}

function announce(commit: Commit, ref: Ref, record: Stored, { snapshot }: SubscriptionDecision): void {
  const { identity } = commit.catalogue;
  for (const change of subscriptionChanges(record.isOvertaken ? null : record.snapshot, snapshot)) {
    if (record.erased && change.type === "subscription.updated" && change.data.previous) {
      const previous = anonymousSubscription(identity, change.data.previous);
      commit.emit({ ...change, data: { ...change.data, previous } }, ref);
    } else {
      commit.emit(change, ref);
    }
  }
}

export async function deriveSubscription(commit: Commit, id: string): Promise<void> {
  const { catalogue, now } = commit;
  const ref = refOf(subscriptions.kind, id);
  const placement = await placeSubscription(commit, id, await commit.read(subscriptions, id));
  const record = await commit.read(subscriptions, id);
  const facts = placement && (await readFacts(commit, id, record, placement.customerId));
  if (!facts) return;

  const decision = decideSubscription(catalogue, facts, now);
  const { snapshot, suspensions, timerAt } = decision;
  // The log is kept even while notices are off, so that turning them on sends none about the past.
  const occasion = { history: facts.history, hasPaid: facts.invoices.latestPaid !== null, now };
  const [notice, notices] = dueNotice(record.notices, snapshot, occasion) ?? [null, record.notices];
  const ofOwner = isGranting(snapshot.stripeStatus) && ownerFindings(catalogue.identity, namingOf(record), placement);

  await commit.update(subscriptions, id, { snapshot, suspensions, timerAt, notices, isOvertaken: undefined });
  await writeHoldings(commit, id, record, decision);
  await raiseAttention(commit, subscriptions, id, snapshot.customerId, { ...decision.findings, ...ofOwner });
  if (timerAt !== null && timerAt !== record.timerAt) commit.setTimer({ kind: "refresh", refs: [ref] }, timerAt);
  announce(commit, ref, record, decision);
  if (notice && catalogue.notices) commit.emit({ type: "notice.created", data: { notice } }, ref);
}
