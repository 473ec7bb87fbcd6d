// Brings a meter up to the present. A read writes nothing, so the result follows from what is stored, and is the same
// whether or not the meter was looked at on the way.
import { type Holdings, timesOfChange } from "../access/holdings.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { canonical } from "../common/digest.ts";
import { afterReset, endAfter, newAllowance, type Renewal, underTerms } from "./allowances.ts";
import { endPeriod } from "./closing.ts";
import { renamePart } from "./drawing.ts";
import { redrawGauge } from "./gauge.ts";
import { endHold, lapseEndedParts, rollHeldOver } from "./holds.ts";
import { allowanceParts, leadOf, type Meter, type Part, type RunningAllowance } from "./meter.ts";
import { applyExpiring } from "./packs.ts";
import { earliest } from "./periods.ts";
import { rebalance } from "./rebalance.ts";
import { type AllowanceTerms, nameOfGiver, type Terms, termsOf } from "./terms.ts";

/** What a customer's meter goes by. */
export interface Conditions {
  catalogue: Catalogue;
  holdings: Holdings;
  key: string;
  /** Since when the holdings have given these terms, if that is known. Before it, the meter's own terms held. */
  since: number | undefined;
  now: number;
}

/** Short, since a busy meter must stay small. */
export const revisionOf = ({ revision }: Catalogue): string => revision.slice(0, 6);

export function newMeter({ catalogue, holdings, key, now: at }: Conditions): Meter {
  const { reset, alerts, allowances, expiring, credits, overage } = termsOf(catalogue, holdings, key, at);
  return {
    at,
    revision: revisionOf(catalogue),
    reset,
    alerts,
    allowances: allowances.map((terms) => newAllowance(reset, terms, at)),
    dormant: [],
    expiring: expiring.map((terms) => ({ ...terms, spent: 0 })),
    credits: { granted: credits, spent: 0 },
    overage,
    overageEnabled: false,
    period: { consumed: 0, overage: 0, draws: [] },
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
    redrawGauge(draft);
    rebalance(draft);
    if (!draft.allowances.some((allowance) => resetOf(allowance) === at)) continue;
    if (resetOf(leadOf(draft)) === at) endPeriod(draft, at);
    for (const [n, allowance] of draft.allowances.entries()) {
      if (resetOf(allowance) !== at) continue;
      const next = afterReset(draft.reset, allowance, at);
      rollHeldOver(draft, allowance, next);
      draft.allowances[n] = next;
    }
    lapseEndedParts(draft);
    rebalance(draft);
  }
  draft.at = Math.max(draft.at, until);
  draft.dormant = draft.dormant.filter(({ end }) => end !== null && end > draft.at);
}

const isSameGiver = (a: AllowanceTerms, b: AllowanceTerms): boolean => nameOfGiver(a) === nameOfGiver(b);

/** Whether it would resume any differently than a new one starts. */
const isWorthKeeping = ({ spent, rollover, restartedAt, alerted, closed }: RunningAllowance): boolean =>
  spent > 0 || [rollover, restartedAt, alerted, closed].some((field) => field !== undefined);

function renameParts(draft: Meter, before: RunningAllowance, after: RunningAllowance): void {
  const renamed = allowanceParts(after);
  for (const [n, { name }] of allowanceParts(before).entries()) renamePart(draft, name, (renamed[n] as Part).name);
}

/** The config has changed how the meter resets. What was spent stays, until the earlier of the two ends. */
function changeReset(draft: Meter, { reset, allowances }: Terms): void {
  const lead = leadOf(draft);
  // A gauge has one allowance for all plans, and the leading plan's takes its place.
  const terms = draft.reset === null || reset === null ? (allowances[0] as AllowanceTerms) : lead.terms;
  renameParts(draft, lead, { ...lead, terms });
  lead.terms = terms;
  for (const allowance of draft.allowances) {
    allowance.end = earliest(allowance.end, endAfter(reset, allowance.terms, draft.at));
  }
  draft.reset = reset;
}

/** For each of the given terms, the allowance that goes on under them. A contract's stays the contract's. */
function predecessorsOf(known: RunningAllowance[], given: readonly AllowanceTerms[]): (RunningAllowance | undefined)[] {
  const ofContract = ({ contractFrom }: AllowanceTerms): RunningAllowance | undefined =>
    known.find(({ terms }) => contractFrom !== undefined && terms.contractFrom === contractFrom);
  const contracted = given.map(ofContract);
  const others = known.filter((allowance) => allowance.terms.source !== "contract" && !contracted.includes(allowance));
  return given.map((terms, n) => contracted[n] ?? others.find((allowance) => isSameGiver(allowance.terms, terms)));
}

function applyAllowances(draft: Meter, given: readonly AllowanceTerms[]): void {
  const { reset, at } = draft;
  const known = [...draft.allowances, ...draft.dormant];
  const predecessors = predecessorsOf(known, given);
  const renewalOf = (terms: AllowanceTerms, n: number): Renewal => {
    const last = predecessors[n];
    return last ? underTerms(reset, last, terms, at) : { isRefilled: true, allowance: newAllowance(reset, terms, at) };
  };
  const leading = given[0] as AllowanceTerms;
  if (!isSameGiver(leadOf(draft).terms, leading) || renewalOf(leading, 0).isRefilled) endPeriod(draft, at);
  const renewals = given.map(renewalOf);
  for (const [n, { isRefilled, allowance }] of renewals.entries()) {
    const last = predecessors[n];
    if (last && isRefilled) rollHeldOver(draft, last, allowance);
    else if (last) renameParts(draft, last, allowance);
  }
  const stopped = known.filter((allowance) => !predecessors.includes(allowance));
  draft.allowances = renewals.map(({ allowance }) => allowance);
  draft.dormant = stopped.filter(isWorthKeeping);
}

function applyTerms(draft: Meter, terms: Terms): void {
  if (terms.reset !== draft.reset) changeReset(draft, terms);
  redrawGauge(draft, () => {
    applyAllowances(draft, terms.allowances);
    applyExpiring(draft, terms.expiring);
    draft.credits.granted = terms.credits;
  });
  draft.overage = terms.overage;
  draft.alerts = terms.alerts;
  lapseEndedParts(draft);
  rebalance(draft);
}

/** The terms that an earlier catalogue gave, as far as the meter shows them. */
function termsBeforeDeploy(meter: Meter, { catalogue, holdings, key, since = 0 }: Conditions, at: number): Terms {
  const definition = { type: "meter" as const, ...(meter.reset && { reset: meter.reset }) };
  const entitlements = { ...catalogue.entitlements, [key]: definition };
  const terms = termsOf({ ...catalogue, entitlements }, holdings, key, at);
  const asStored = ({ rolloverMax: _, ...given }: AllowanceTerms): AllowanceTerms => {
    const stored = meter.allowances.find((allowance) => isSameGiver(allowance.terms, given))?.terms;
    const included = stored && since <= meter.at ? stored.included : given.included;
    return { ...given, included, ...(stored?.rolloverMax && { rolloverMax: stored.rolloverMax }) };
  };
  return { ...terms, allowances: terms.allowances.map(asStored) };
}

/** Whether its past periods bear on its balance, so that it must be stored with the terms that they have. */
export const dependsOnPast = ({ allowances, debt }: Meter): boolean =>
  debt > 0 || allowances.some(({ terms }) => terms.rolloverMax !== undefined);

/** Whether its periods would pass any differently under these terms. */
export function hasOtherTerms(meter: Meter, { reset, allowances }: Terms): boolean {
  const stored = meter.allowances.map(({ terms }) => terms);
  return reset !== meter.reset || canonical(allowances) !== canonical(stored);
}

/** A new catalogue applies from the present, and each meter is stored again soon after a deploy. */
export function advance(meter: Meter | undefined, conditions: Conditions): Meter {
  const { catalogue, holdings, key, since, now } = conditions;
  if (!meter) return newMeter({ ...conditions, now: Math.max(since ?? 0, now) });
  const termsAt = (at: number): Terms => termsOf(catalogue, holdings, key, at);
  const from = Math.max(since ?? 0, meter.at);
  const isOutdated = meter.revision !== revisionOf(catalogue);
  const draft = { ...structuredClone(meter), revision: revisionOf(catalogue) };
  // A pack that has lost its payment is no longer among the holdings.
  const times = new Set([...timesOfChange(holdings), ...meter.expiring.map(({ endsAt }) => endsAt)]);
  const changes = [...times].filter((at) => at > from && at <= now).sort((a, b) => a - b);
  for (const at of [from, ...changes]) {
    passTime(draft, at);
    applyTerms(draft, isOutdated ? termsBeforeDeploy(meter, conditions, at) : termsAt(at));
  }
  passTime(draft, Math.max(from, now));
  if (isOutdated) applyTerms(draft, termsAt(draft.at));
  return draft;
}
