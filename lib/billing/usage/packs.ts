// Credits that expire, and what a meter must remember for a pack's money to go back, before its end or after it.
import { DAY_MS } from "../common/time.ts";
import { renamePart } from "./drawing.ts";
import type { ExpiringCredits, Meter } from "./meter.ts";
import type { ExpiringTerms } from "./terms.ts";

/** Long enough for a dispute to be opened and decided. */
const REMEMBERED_MS = 200 * DAY_MS;
/** They are part of what a check reads. */
const REMEMBERED_PACKS = 12;

export function rememberEnded(draft: Meter, ended: readonly ExpiringCredits[]): void {
  const isRecent = (time: number): boolean => time + REMEMBERED_MS > draft.at;
  const all = [...(draft.endedPacks ?? []), ...ended];
  const recent = all.filter(({ spent, charged, endsAt }) => (spent > 0 || charged) && isRecent(endsAt));
  if (recent.length) draft.endedPacks = recent.slice(-REMEMBERED_PACKS);
  else delete draft.endedPacks;
  if (draft.cover && !isRecent(draft.cover.at)) delete draft.cover;
}

export function applyExpiring(draft: Meter, given: readonly ExpiringTerms[]): void {
  const known = new Map(draft.expiring.map((credits) => [credits.id, credits]));
  const granted = given.map((terms): ExpiringCredits => ({ spent: 0, ...known.get(terms.id), ...terms }));
  for (const { id } of given) known.delete(id);
  const gone = [...known.values()].filter(({ source, spent, charged }) => source === "pack" && (spent > 0 || charged));
  // A pack that goes before its time has lost its payment.
  const unpaid = gone.filter(({ endsAt }) => endsAt > draft.at);
  const ended = gone.filter(({ endsAt }) => endsAt <= draft.at);
  draft.expiring = [...granted, ...unpaid.map((pack) => ({ ...pack, granted: 0 }))];
  rememberEnded(draft, ended);
}

/** A pack's part is named by its purchase and its end. */
export const isPackOf = (purchaseId: string, { id }: ExpiringCredits): boolean => id.startsWith(`${purchaseId}#`);

/** Sets how much is paid for of a purchase's packs that have ended. They are then remembered afresh. */
export function repriceEndedPacks(draft: Meter, purchaseId: string, paidFor: (packId: string) => number): void {
  const { endedPacks = [], at } = draft;
  const repriced = endedPacks
    .filter((pack) => isPackOf(purchaseId, pack))
    .map((pack) => ({ ...pack, granted: paidFor(pack.id), endsAt: Math.max(pack.endsAt, at) }));
  draft.endedPacks = [...endedPacks.filter((pack) => !isPackOf(purchaseId, pack)), ...repriced];
}

/** What was spent of a pack goes with it to another name, which an existing one may have too. */
export function renamePack(draft: Meter, from: string, to: string): void {
  const pack = draft.expiring.find(({ id }) => id === from);
  const twin = draft.expiring.find(({ id }) => id === to);
  if (!pack || pack === twin) return;
  pack.id = to;
  pack.spent += twin?.spent ?? 0;
  if (twin?.charged) pack.charged = (pack.charged ?? 0) + twin.charged;
  draft.expiring = draft.expiring.filter((other) => other !== twin);
  renamePart(draft, from, to);
}
