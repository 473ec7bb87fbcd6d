// Credits that expire, and what is owed for a pack whose money goes back, before its end or after it.
import { DAY_MS } from "../common/time.ts";
import { heldOf } from "./holds.ts";
import type { EndedPack, ExpiringCredits, Meter } from "./meter.ts";
import type { ExpiringTerms } from "./terms.ts";

/** Long enough for a dispute to be opened and decided. */
const REMEMBERED_MS = 200 * DAY_MS;
/** They are part of what a check reads. */
const REMEMBERED_PACKS = 12;

const isRemembered = ({ at }: Meter, { spent, endsAt }: EndedPack): boolean => spent > 0 && endsAt + REMEMBERED_MS > at;

function rememberEnded(draft: Meter, ended: readonly EndedPack[]): void {
  const all = [...(draft.endedPacks ?? []), ...ended];
  const recent = all.filter((pack) => isRemembered(draft, pack));
  if (recent.length) draft.endedPacks = recent.slice(-REMEMBERED_PACKS);
  else delete draft.endedPacks;
}

export function applyExpiring(draft: Meter, given: readonly ExpiringTerms[]): void {
  const known = new Map(draft.expiring.map((credits) => [credits.id, credits]));
  const granted = given.map((terms): ExpiringCredits => ({ spent: 0, ...known.get(terms.id), ...terms }));
  for (const { id } of given) known.delete(id);
  const gone = [...known.values()].filter(({ source, spent }) => source === "pack" && spent > 0);
  // A pack that goes before its time has lost its payment, and what was spent of it is owed. A hold can still lessen that.
  const unpaid = gone.filter(
    ({ id, granted, endsAt }) => endsAt > draft.at || (granted === 0 && heldOf(draft, id) > 0),
  );
  const ended = gone.filter((pack) => !unpaid.includes(pack));
  draft.expiring = [...granted, ...unpaid.map((pack) => ({ ...pack, granted: 0 }))];
  rememberEnded(
    draft,
    ended.map(({ id, endsAt, spent }) => ({ id, endsAt, spent: spent - heldOf(draft, id) })),
  );
}

/** Charges or forgives what was spent of a pack that has ended, when the share that is paid for changes. */
export function repriceEndedPack(draft: Meter, id: string, paidBefore: number, paidAfter: number): void {
  const { spent = 0 } = draft.endedPacks?.find((pack) => pack.id === id && isRemembered(draft, pack)) ?? {};
  draft.credits.spent += Math.max(0, spent - paidAfter) - Math.max(0, spent - paidBefore);
}
