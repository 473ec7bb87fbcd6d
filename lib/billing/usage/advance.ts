// Brings a meter up to the present. A read writes nothing, so the result follows from what is stored, and is the same
// whether or not the meter was looked at on the way.
import { type Holdings, timesOfChange } from "../access/holdings.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { afterReset, endAfter, newAllowance, underTerms } from "./allowances.ts";
import { endPeriod } from "./closing.ts";
import { payDebts } from "./drawing.ts";
import { endHold } from "./holds.ts";
import { type ExpiringCredits, leadOf, type Meter, type RunningAllowance } from "./meter.ts";
import { earliest } from "./periods.ts";
import { type AllowanceTerms, type ExpiringTerms, nameOfGiver, type Terms, termsOf } from "./terms.ts";

/** What a customer's meter goes by. */
export interface Conditions {
  catalogue: Catalogue;
  holdings: Holdings;
  key: string;
  /** Since when the holdings have given these terms, if that is known. Before it, the meter's own terms held. */
  since: number | undefined;
  now: number;
}

const UNSPENT = { spent: 0, recent: 0 };

export function newMeter({ reset, alerts, allowances, expiring, credits, overage }: Terms, at: number): Meter {
  return {
    at,
    reset,
    alerts,
    allowances: allowances.map((terms) => newAllowance(reset, terms, at)),
    dormant: [],
    expiring: expiring.map((terms) => ({ ...terms, ...UNSPENT })),
    credits: { granted: credits, ...UNSPENT },
    overage,
    overageEnabled: false,
    period: { consumed: 0, overage: 0 },
    lastEnd: 0,
    ended: [],
    holds: [],
    debt: 0,
  };
}

/** Null for one whose giver ends first. */
const resetOf = ({ end, terms }: RunningAllowance): number | null =>
  end !== null && end < (terms.endsAt ?? Number.POSITIVE_INFINITY) ? end : null;

const nextEventAt = ({ allowances, holds }: Meter): number | null =>
  earliest(...allowances.map(resetOf), ...holds.map(({ expiresAt }) => expiresAt));

/** Lets holds lapse and allowances reset, one after another. */
function passTime(draft: Meter, until: number): void {
  for (let at = nextEventAt(draft); at !== null && at <= until; at = nextEventAt(draft)) {
    for (const hold of draft.holds) if (hold.expiresAt === at) endHold(draft, hold, 0);
    payDebts(draft);
    if (resetOf(leadOf(draft)) === at) endPeriod(draft, at);
    for (const [n, allowance] of draft.allowances.entries()) {
      if (resetOf(allowance) === at) draft.allowances[n] = afterReset(draft.reset, allowance, at);
    }
    payDebts(draft);
  }
  draft.at = Math.max(draft.at, until);
  draft.dormant = draft.dormant.filter(({ end }) => end !== null && end > draft.at);
}

const isSameGiver = (a: AllowanceTerms, b: AllowanceTerms): boolean => nameOfGiver(a) === nameOfGiver(b);

/** Whether it would resume any differently than a new one starts. */
const isWorthKeeping = ({ spent, rollover, restartedAt, alerted, closed }: RunningAllowance): boolean =>
  spent > 0 || [rollover, restartedAt, alerted, closed].some((field) => field !== undefined);

/** The config has changed how the meter resets. What was spent stays, until the earlier of the two ends. */
function changeReset(draft: Meter, { reset, allowances }: Terms): void {
  const lead = leadOf(draft);
  // A gauge has one allowance for all plans, and the leading plan's takes its place.
  if (draft.reset === null || reset === null) lead.terms = allowances[0] as AllowanceTerms;
  for (const allowance of draft.allowances) {
    allowance.end = earliest(allowance.end, endAfter(reset, allowance.terms, draft.at));
  }
  draft.reset = reset;
}

function applyAllowances(draft: Meter, given: readonly AllowanceTerms[]): void {
  const { reset, at } = draft;
  const known = [...draft.allowances, ...draft.dormant];
  const renewalOf = (terms: AllowanceTerms): ReturnType<typeof underTerms> => {
    const last = known.find((allowance) => isSameGiver(allowance.terms, terms));
    return last ? underTerms(reset, last, terms, at) : { isRefilled: true, allowance: newAllowance(reset, terms, at) };
  };
  const leading = given[0] as AllowanceTerms;
  if (!isSameGiver(leadOf(draft).terms, leading) || renewalOf(leading).isRefilled) endPeriod(draft, at);
  const stopped = known.filter((allowance) => !given.some((terms) => isSameGiver(allowance.terms, terms)));
  draft.allowances = given.map((terms) => renewalOf(terms).allowance);
  draft.dormant = stopped.filter(isWorthKeeping);
}

function applyExpiring(draft: Meter, given: readonly ExpiringTerms[]): void {
  const known = new Map(draft.expiring.map((credits) => [credits.id, credits]));
  const granted = given.map((terms): ExpiringCredits => ({ ...UNSPENT, ...known.get(terms.id), ...terms }));
  for (const { id } of given) known.delete(id);
  // A pack that goes before its time has lost its payment, and what was spent of it is owed. A hold can still lessen that.
  const isHeld = (id: string): boolean => draft.holds.some(({ draws }) => draws.some(([name]) => name === id));
  const isUnpaid = ({ id, source, granted, endsAt, spent }: ExpiringCredits): boolean =>
    source === "pack" && spent > 0 && (endsAt > draft.at || (granted === 0 && isHeld(id)));
  const unpaid = [...known.values()].filter(isUnpaid);
  draft.expiring = [...granted, ...unpaid.map((pack) => ({ ...pack, granted: 0 }))];
}

function applyTerms(draft: Meter, terms: Terms): void {
  if (terms.reset !== draft.reset) changeReset(draft, terms);
  applyAllowances(draft, terms.allowances);
  applyExpiring(draft, terms.expiring);
  draft.credits.granted = terms.credits;
  draft.overage = terms.overage;
  draft.alerts = terms.alerts;
  payDebts(draft);
}

/** With no `meter`, nothing has been spent since the holdings first gave these terms. */
export function advance(meter: Meter | undefined, { catalogue, holdings, key, since, now }: Conditions): Meter {
  const termsAt = (at: number): Terms => termsOf(catalogue, holdings, key, at);
  const from = Math.max(since ?? 0, meter?.at ?? 0) || now;
  const draft = meter ? structuredClone(meter) : newMeter(termsAt(from), from);
  const changes = timesOfChange(holdings).filter((at) => at > from && at <= now);
  for (const at of meter ? [from, ...changes] : changes) {
    passTime(draft, at);
    applyTerms(draft, termsAt(at));
  }
  passTime(draft, Math.max(from, now));
  return draft;
}
