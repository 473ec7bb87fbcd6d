// Decides an object's latest state from events that come in any order. Stripe's times are whole seconds, so the
// candidates of the latest seconds are kept. Merging is commutative and idempotent.

import { compareText } from "../common/collections.ts";
import { digest, fingerprint } from "../common/digest.ts";

/** A tie is settled by the second before it, which may be a tie itself. */
const SECONDS_KEPT = 6;
const LINKS_KEPT_PER_SECOND = 100;
const CREATION = "new";

export interface Observation<State> {
  eventId: string;
  /** Stripe's time, in seconds. */
  at: number;
  /** How far along its lifecycle the object is. Within a second the higher rank wins. */
  rank: number;
  state: State;
  /** The state that this event changed, or null when it does not say. */
  before: State | typeof CREATION | null;
  /** For Stripe's answer to billhook itself: the links of its second that were known before it asked. */
  follows?: string[];
}

/** One event, with its states as fingerprints. */
interface Link {
  id: string;
  rank: number;
  from: string | null;
  to: string;
  follows?: string[];
}

interface Second {
  at: number;
  links: Link[];
}

export interface History<State> {
  /** Newest first. */
  seconds: Second[];
  /** Only the newest second can win, so only its states are kept. */
  states: Record<string, State>;
}

interface Verdict {
  winner: string;
  /** False when the events allow several answers and the winner is merely the same in every order. */
  decided: boolean;
}

export function observe<State extends object>(
  history: History<State> | null,
  { eventId, at, rank, state, before, follows }: Observation<State>,
): History<State> {
  const from = before === CREATION ? CREATION : before && fingerprint(before);
  const link: Link = { id: digest(eventId, 10), rank, from, to: fingerprint(state), ...(follows && { follows }) };
  const known = history?.seconds.find((second) => second.at === at)?.links ?? [];
  if (history && known.some(({ id }) => id === link.id)) return history;

  const links = [...known, link]
    .sort((a, b) => b.rank - a.rank || compareText(a.id, b.id))
    .slice(0, LINKS_KEPT_PER_SECOND);
  const seconds = [{ at, links }, ...(history?.seconds.filter((second) => second.at !== at) ?? [])]
    .sort((a, b) => b.at - a.at)
    .slice(0, SECONDS_KEPT);
  const states = { [link.to]: state, ...history?.states };
  const newest = seconds[0] as Second;
  return { seconds, states: Object.fromEntries(newest.links.map(({ to }) => [to, states[to] as State])) };
}

function connectedTo(start: string | undefined, moves: [string, string][]): Set<string | undefined> {
  const reached = new Set([start]);
  for (const state of reached) {
    for (const [from, to] of moves) {
      if (from === state) reached.add(to);
      if (to === state) reached.add(from);
    }
  }
  return reached;
}

/** An answer stands only until its second has something that it did not know of. Then the events decide. */
function standingLinks(links: Link[]): Link[] {
  const knowsAll = ({ id, follows }: Link): boolean =>
    !!follows && links.every((other) => other.id === id || follows.includes(other.id));
  const answer = links.find(knowsAll);
  if (answer) return [answer];
  const events = links.filter(({ follows }) => !follows);
  return events.length ? events : links;
}

/** The changes of one second form a path, and a path ends where more changes arrive than leave. */
function settle(earlier: Verdict | undefined, second: Second): Verdict {
  const links = standingLinks(second.links);
  const leading = links.filter(({ rank }) => rank === links[0]?.rank);
  const candidates = [...new Set(leading.map(({ to }) => to))].sort();
  const pick = (pool: string[]): Verdict => ({ winner: pool[0] as string, decided: pool.length === 1 });
  if (candidates.length === 1) return pick(candidates);

  const creation = links.find(({ from }) => from === CREATION);
  const start = creation ? { winner: creation.to, decided: true } : earlier;
  const moves = leading.flatMap(({ from, to }): [string, string][] => (from && from !== CREATION ? [[from, to]] : []));
  const surplus = (state: string): number =>
    moves.filter(([, to]) => to === state).length - moves.filter(([from]) => from === state).length;

  // A state that no known change joins to the start lies past a missing event, so it is the later one.
  const nearStart = connectedTo(start?.winner, moves);
  const pastGap = candidates.filter((state) => !nearStart.has(state));
  const pool = pastGap.length ? pastGap : candidates;
  const ends = pool.filter((state) => surplus(state) > 0);
  if (ends.length) return pick(ends);
  // Every change was undone, so the second ends as it began.
  return start && pool.includes(start.winner) ? start : pick(pool);
}

function verdictOf({ seconds }: History<unknown>): Verdict {
  const [first, second] = (seconds[0] as Second).links as [Link, ...Link[]];
  if (!second) return { winner: first.to, decided: true };
  return seconds.reduceRight<Verdict | undefined>(settle, undefined) as Verdict;
}

export const latest = <State>(history: History<State>): State => history.states[verdictOf(history).winner] as State;

export const isDecided = (history: History<unknown>): boolean => verdictOf(history).decided;

/** Stripe's time of the latest state. */
export const latestAt = (history: History<unknown>): number => (history.seconds[0] as Second).at;

export const latestLinkIds = (history: History<unknown>): string[] =>
  (history.seconds[0] as Second).links.map(({ id }) => id);

/** Rewrites the states, leaving their order as it is. */
export function mapStates<State>(history: History<State>, rewrite: (state: State) => State): History<State> {
  const states = Object.entries(history.states).map(([key, state]) => [key, rewrite(state)]);
  return { ...history, states: Object.fromEntries(states) };
}
