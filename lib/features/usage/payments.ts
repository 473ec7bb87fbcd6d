// Tells meters what their terms do not show, when a purchase's money goes back or is restored, or its packs are renamed.
import { extrasOf, type HeldPurchase } from "../../billing/access/holdings.ts";
import { noteRestored, noteReturned } from "../../billing/usage/cover.ts";
import { earlierSpenders, paidSpends } from "../../billing/usage/lasting.ts";
import { isPackOf, renamePack, repriceEndedPacks } from "../../billing/usage/packs.ts";
import type { Commit, Edit } from "../../engine/commit.ts";
import { heldPurchaseOf, type SessionRecord, sessions } from "../../pipeline/records/records.ts";
import { changeMeter } from "./meter-changes.ts";
import { readMeterIn } from "./meters.ts";
import { moneyReturned } from "./moves.ts";
import { creditsIn, lastingOf, ownersShareOf } from "./unspent.ts";

interface PurchaseEdit {
  before: HeldPurchase;
  after: HeldPurchase;
  records: Edit<SessionRecord>;
}

/** The lasting credits that a purchase adds to the total of its owner, or of an earlier one. */
function shareOf(customerId: string, purchase: HeldPurchase, record: SessionRecord, key: string): number {
  if (customerId === purchase.customerId) return ownersShareOf(record, key);
  const spends = paidSpends(record.spentBeforeMove, key, lastingOf(purchase, key));
  return spends.find((spend) => spend.customerId === customerId)?.amount ?? 0;
}

async function followMoney(commit: Commit, edit: PurchaseEdit, customerId: string, key: string): Promise<void> {
  const { before, after, records } = edit;
  const { cover, endedPacks } = (await readMeterIn(commit, customerId, key)).meter;
  if (!cover && !endedPacks?.some((pack) => isPackOf(before.id, pack))) return;

  const paidFor = (packId: string): number =>
    creditsIn(extrasOf(after).find(({ id }) => id === packId)?.grants ?? [], key);
  const isRestored = moneyReturned(records.after) < moneyReturned(records.before);
  const lasting = shareOf(customerId, after, records.after, key) - shareOf(customerId, before, records.before, key);
  changeMeter(commit, { customerId, key }, (draft) => {
    repriceEndedPacks(draft, before.id, paidFor);
    if (isRestored) noteRestored(draft, before.id, lasting);
    else noteReturned(draft, before.id);
  });
}

/** The purchase that a sale is part of after this commit. Another of its sales may have come to hold it. */
function purchaseAfter(commit: Commit, { id, after }: Edit<SessionRecord>): HeldPurchase | null {
  const isTied = ({ snapshot }: SessionRecord): boolean =>
    [snapshot?.stripeCheckoutSessionId, snapshot?.stripeInvoiceId, snapshot?.stripePaymentIntentId].includes(id);
  const records = commit.seen(sessions).map((each) => each.after);
  return heldPurchaseOf(after) ?? heldPurchaseOf(records.find(isTied) ?? after);
}

/** A pack is named by its purchase and its end. It stays one pack when its date is corrected or its purchase merges. */
export function followPackNames(commit: Commit, edit: Edit<SessionRecord>, key: string): void {
  const before = heldPurchaseOf(edit.before);
  const after = before && purchaseAfter(commit, edit);
  if (!before || !after) return;
  for (const { id, expiresAt, grants } of extrasOf(before)) {
    const newEnd = (expiresAt as number) + after.paidAt - before.paidAt;
    const same = extrasOf(after).find((extra) => extra.expiresAt === newEnd);
    if (!same || same.id === id || creditsIn(grants, key) === 0) continue;
    changeMeter(commit, { customerId: before.customerId, key }, (draft) => renamePack(draft, id, same.id));
  }
}

export async function followPayment(commit: Commit, edit: PurchaseEdit, key: string): Promise<void> {
  const { before, after, records } = edit;
  if (creditsIn(before.grants, key) === creditsIn(after.grants, key)) return;
  const spenders = new Set([before.customerId, ...earlierSpenders(records.before.spentBeforeMove, key)]);
  for (const customerId of spenders) await followMoney(commit, edit, customerId, key);
}
