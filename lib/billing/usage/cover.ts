// When spent credits lose their payment and the lasting ones fall short, expiring ones cover the rest. What turns out
// not to be owed goes back to the part that covered it, so no credit outlasts its end. Each function changes its draft.
import { giveBack, shortened } from "./drawing.ts";
import { type Draw, joined, splitDraws, totalDrawn } from "./draws.ts";
import type { Cover, Meter } from "./meter.ts";

export function coverShortfall(draft: Meter): void {
  const { expiring, credits, at } = draft;
  if (credits.spent <= credits.granted) return;
  for (const next of expiring.toSorted((a, b) => a.endsAt - b.endsAt)) {
    const taken = Math.min(credits.spent - credits.granted, next.granted - next.spent);
    if (taken <= 0) continue;
    next.spent += taken;
    credits.spent -= taken;
    const draws = joined([...(draft.cover?.draws ?? []), [next.id, taken]]);
    draft.cover = { ...draft.cover, draws: shortened(draft, draws), at, level: credits.granted };
  }
}

/** Takes up to `most` out of the cover: the newest, or the newest that was taken for the purchase being restored. */
function takeOut(cover: Cover, most: number): Draw[] {
  const { draws, sizeAtReturn = {}, restoredFrom } = cover;
  const laterShares = Object.values(sizeAtReturn).filter((size) => restoredFrom !== undefined && size > restoredFrom);
  const shareEnd = Math.min(totalDrawn(draws), ...laterShares);
  const start = Math.max(restoredFrom ?? 0, shareEnd - most);
  const [older, rest] = splitDraws(draws, start);
  const [taken, newer] = splitDraws(rest, most);
  cover.draws = joined([...older, ...newer]);
  for (const [id, size] of Object.entries(sizeAtReturn)) {
    if (size > start) sizeAtReturn[id] = Math.max(start, size - totalDrawn(taken));
  }
  return taken;
}

function uncover(draft: Meter, draws: readonly Draw[]): void {
  giveBack(draft, draws);
  draft.credits.spent += totalDrawn(draws);
}

export function returnCover(draft: Meter): void {
  const { cover, credits } = draft;
  if (!cover) return;
  const level = Math.min(cover.level, credits.granted);
  if (level > credits.spent) uncover(draft, takeOut(cover, level - credits.spent));
  cover.level = Math.min(level, credits.spent);
  delete cover.restoredFrom;
  if (!cover.draws.length) delete draft.cover;
}

/** What these parts covered is owed again, since they leave. */
export function takeFromCover(draft: Meter, names: readonly string[]): void {
  const { cover } = draft;
  if (!cover) return;
  const leaving = cover.draws.filter(([name]) => names.includes(name));
  cover.draws = cover.draws.filter((drawn) => !leaving.includes(drawn));
  uncover(draft, leaving);
}

/** A purchase's money has gone back, so the cover as it stands is for something else. */
export function noteReturned({ cover }: Meter, purchaseId: string): void {
  if (cover) cover.sizeAtReturn = { [purchaseId]: totalDrawn(cover.draws), ...cover.sizeAtReturn };
}

/** A purchase's money is restored, with so many `lasting` credits. What it brings back goes to its cover first. */
export function noteRestored({ cover, credits }: Meter, purchaseId: string, lasting: number): void {
  if (!cover) return;
  cover.level = Math.max(cover.level, credits.spent) + lasting;
  cover.restoredFrom = cover.sizeAtReturn?.[purchaseId] ?? 0;
}
