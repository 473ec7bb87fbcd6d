// Since when a subscription has been past due, or paused. Merging is commutative and idempotent.
import type { SubscriptionState } from "../facts/facts.ts";
import { type History, latest, latestAt, type Observation } from "../facts/history.ts";

/** Stripe's time at which the condition held, and the end of the period then. */
type Sighting = [at: number, periodEnd: number | null];

export interface Spell {
  /** Stripe's time of the latest sign that the condition did not hold. */
  clearAt: number;
  /** Those since then, oldest first. Each may turn out to be the first, when a late event moves `clearAt`. */
  sightings: Sighting[];
}

export interface Spells {
  pastDue: Spell;
  paused: Spell;
}

const NO_SPELL: Spell = { clearAt: 0, sightings: [] };

const NO_SPELLS: Spells = { pastDue: NO_SPELL, paused: NO_SPELL };

/** The first, and enough of the latest for any event that can still come. */
const LATEST_KEPT = 20;

type Seen = Pick<Observation<SubscriptionState>, "at" | "state" | "before">;

function noteSpell(spell: Spell, { at, state, before }: Seen, holds: (state: SubscriptionState) => boolean): Spell {
  const beginsNow = typeof before === "object" && before !== null && !holds(before);
  const clearAt = !holds(state) || beginsNow ? Math.max(spell.clearAt, at) : spell.clearAt;
  const seen: Sighting[] = holds(state) ? [...spell.sightings, [at, state.periodEnd]] : spell.sightings;
  const sorted = seen.filter(([time]) => time >= clearAt).sort((a, b) => a[0] - b[0] || (a[1] ?? 0) - (b[1] ?? 0));
  const distinct = sorted.filter(([time], n) => time !== sorted[n - 1]?.[0]);
  return { clearAt, sightings: [...distinct.slice(0, 1), ...distinct.slice(1).slice(-LATEST_KEPT)] };
}

export const noteSpells = ({ pastDue, paused }: Spells, seen: Seen): Spells => ({
  pastDue: noteSpell(pastDue, seen, ({ status }) => status === "past_due"),
  paused: noteSpell(paused, seen, ({ collectionPaused }) => collectionPaused === true),
});

export function pastDueSince({ pastDue }: Spells, { status }: SubscriptionState): number | null {
  const [first] = pastDue.sightings;
  return status === "past_due" && first ? Math.ceil(first[0]) : null;
}

/** The end of the period in which collection was paused. */
export function paidUntilPause({ paused }: Spells, { collectionPaused }: SubscriptionState): number | null {
  return (collectionPaused && paused.sightings[0]?.[1]) || null;
}

/** Format 1 kept no spells, but it did keep when a subscription last became past due. */
export function spellsOfHistory(
  history: History<SubscriptionState> | null,
  enteredPastDue: number | undefined,
): Spells {
  if (!history) return NO_SPELLS;
  const state = latest(history);
  const at = (state.status === "past_due" && enteredPastDue) || latestAt(history);
  return noteSpells(NO_SPELLS, { at, state, before: null });
}
