// A meter is a list of parts, each with what it granted and what was spent of it. This is its shape, and how it reads.
// It is stored, so a field that is usually empty is left out. Times are epoch milliseconds.
import { sum } from "../common/collections.ts";
import { isoOrNull } from "../common/time.ts";
import type { BalancePart, PartSource, UsageBalance } from "../wire/usage.ts";
import { CREDITS, type Draw, totalDrawn } from "./draws.ts";
import { earliest, type Reset } from "./periods.ts";
import { type AllowanceTerms, type ExpiringTerms, nameOfGiver, type OverageTerms, UNLIMITED } from "./terms.ts";

export interface MeterAddress {
  customerId: string;
  key: string;
}

export interface Stock {
  /** It includes what is held. */
  spent: number;
}

export interface Credits extends Stock {
  granted: number;
}

export interface Tally {
  consumed: number;
  overage: number;
}

export interface Rollover extends Credits {
  /** The part name of the last period's allowance, if holds had some of it. What they give back rolls over too. */
  heldFrom?: string;
}

export interface RunningAllowance extends Stock {
  terms: AllowanceTerms;
  start: number;
  end: number | null;
  rollover?: Rollover;
  restartedAt?: number;
  /** The anchor that it still resets by, after a change of anchor that did not count. */
  keptAnchor?: number;
  /** The thresholds announced in this period. */
  alerted?: number[];
  /** What this period had counted when it last stopped leading. */
  closed?: Tally;
}

export interface ExpiringCredits extends Credits, ExpiringTerms {
  /** What was spent of it and then lost its payment, and has been charged to the credits that last. */
  charged?: number;
  /** How much of `spent` its earlier owners spent, and answer for. */
  inherited?: number;
}

/** Expiring credits that were taken to make up for credits whose money went back. */
export interface Cover {
  draws: Draw[];
  /** When it last grew. */
  at: number;
  /** Lasting credits that are unspent below this level were not owed after all, and go back to the cover. */
  level: number;
  /** By purchase, how large it already was when that one's money went back. */
  sizeAtReturn?: Record<string, number>;
  /** That size for the purchase whose money is just being restored. It is never stored. */
  restoredFrom?: number;
}

/** What a period had counted when the price of its overage changed. */
export interface EarlierPrice extends Tally {
  billing: OverageTerms;
  until: number;
}

export interface Period extends Tally {
  /** Where its use came from, in order. They add up to `consumed`. */
  draws: Draw[];
  /** The terms on which overage was last taken. */
  billing?: OverageTerms;
  /** Oldest first. */
  earlierPrices?: EarlierPrice[];
}

/** A period that has ended. Its figures are final once its holds are over. */
export interface EndedPeriod extends Period {
  start: number;
  end: number;
  subscription?: string;
}

export interface Hold {
  id: string;
  amount: number;
  expiresAt: number;
  /** What they leave of the amount is held as overage. */
  draws: Draw[];
  /** What its period had consumed when it was taken. */
  after: number;
  /** The terms on which it holds overage. */
  billing?: OverageTerms;
  /** The start of its period, once that has ended. */
  endedPeriod?: number;
}

export interface Meter {
  /** The time that it has been brought up to. */
  at: number;
  /** Names the catalogue that gave its terms. */
  revision: string;
  reset: Reset;
  alerts: readonly number[];
  /** The first leads. */
  allowances: RunningAllowance[];
  /** Those that stopped granting within their period, and may resume. */
  dormant: RunningAllowance[];
  expiring: ExpiringCredits[];
  /** Packs that have expired or moved away. Their money can still go back, or be restored. */
  endedPacks?: ExpiringCredits[];
  credits: Credits;
  cover?: Cover;
  overage: OverageTerms | null;
  overageEnabled: boolean;
  period: Period;
  /** The credits that the period before spent, which a refund can still give back. */
  refundable?: Draw[];
  /** The end of the last period that had any use. */
  lastEnd: number;
  ended: EndedPeriod[];
  holds: Hold[];
  debt: number;
}

/** Any of a meter's parts, seen alike. */
export interface Part {
  name: string;
  source: PartSource;
  id: string | null;
  granted: number;
  endsAt: number | null;
  stock: Stock;
}

export const leadOf = (meter: Meter): RunningAllowance => meter.allowances[0] as RunningAllowance;

export const endOf = ({ end, terms }: RunningAllowance): number | null => earliest(end, terms.endsAt);

/** Each period has a name of its own, so that nothing is given back to a later one. */
export function allowancePart(allowance: RunningAllowance): Part {
  const { terms, start } = allowance;
  const { source, id = null, included: granted } = terms;
  return { name: `${nameOfGiver(terms)}@${start}`, source, id, granted, endsAt: endOf(allowance), stock: allowance };
}

export function rolloverParts({ terms, rollover }: RunningAllowance): Part[] {
  if (!rollover) return [];
  const { id = null, endsAt = null } = terms;
  const name = `${nameOfGiver(terms)}@rollover`;
  return [{ name, source: "rollover", id, granted: rollover.granted, endsAt, stock: rollover }];
}

export const allowanceParts = (allowance: RunningAllowance): Part[] => [
  allowancePart(allowance),
  ...rolloverParts(allowance),
];

export function expiringPart(stock: ExpiringCredits): Part {
  const { id: name, source, granted, endsAt } = stock;
  const [id = name] = name.split("#");
  return { name, source, id, granted, endsAt, stock };
}

/** In the order of spending: what ends soonest, then rollover, then what never ends. */
export function partsOf({ allowances, expiring, credits }: Meter): Part[] {
  const ending = [...allowances.map(allowancePart), ...expiring.map(expiringPart)];
  // Nothing else is touched while there is no limit.
  const rankOf = ({ granted, endsAt }: Part): number => (granted === UNLIMITED ? 0 : (endsAt ?? UNLIMITED));
  return [
    ...ending.sort((a, b) => rankOf(a) - rankOf(b)),
    ...allowances.flatMap(rolloverParts),
    { name: CREDITS, source: "credits", id: null, granted: credits.granted, endsAt: null, stock: credits },
  ];
}

export const remainingOf = ({ granted, stock }: Part): number =>
  granted === UNLIMITED ? UNLIMITED : Math.max(0, granted - stock.spent);

export const remainingIn = (meter: Meter): number => Math.min(UNLIMITED, sum(partsOf(meter).map(remainingOf)));

export const includedIn = ({ allowances }: Meter): number =>
  Math.min(UNLIMITED, sum(allowances.map(({ terms }) => terms.included)));

/** The holds of the ended period with this start, or else of the current one. */
export const holdsOf = ({ holds }: Meter, period?: EndedPeriod): Hold[] =>
  holds.filter(({ endedPeriod }) => endedPeriod === period?.start);

export const overageHeldBy = (holds: readonly Hold[]): number =>
  sum(holds.map(({ amount, draws }) => amount - totalDrawn(draws)));

/** The leading allowance's whole period, even if it was interrupted. */
export function tallyOf(meter: Meter): Tally {
  const { consumed = 0, overage = 0 } = leadOf(meter).closed ?? {};
  return { consumed: consumed + meter.period.consumed, overage: overage + meter.period.overage };
}

export function overageRoom(meter: Meter): number {
  if (!meter.overage || !meter.overageEnabled) return 0;
  const taken = tallyOf(meter).overage + overageHeldBy(holdsOf(meter));
  return Math.max(0, (meter.overage.max ?? UNLIMITED) - taken);
}

const heldIn = ({ holds }: Meter): number => sum(holds.map(({ amount }) => amount));

/** How much more can be counted before a total would lose its precision. */
export const countable = (meter: Meter): number => UNLIMITED - tallyOf(meter).consumed - heldIn(meter) - meter.debt;

/** The most that can be consumed or held. */
export const spendable = (meter: Meter): number => Math.min(countable(meter), remainingIn(meter) + overageRoom(meter));

function viewOf(part: Part): BalancePart {
  const { source, id, granted, endsAt } = part;
  return { source, id, granted, remaining: remainingOf(part), expiresAt: isoOrNull(endsAt) };
}

export function balanceOf(meter: Meter): UsageBalance {
  const included = includedIn(meter);
  const parts = partsOf(meter).map(viewOf);
  return {
    balance: remainingIn(meter),
    included,
    ...tallyOf(meter),
    overageAllowed: meter.overage !== null,
    overageEnabled: meter.overage !== null && meter.overageEnabled,
    resets: isoOrNull(leadOf(meter).end),
    held: heldIn(meter),
    debt: meter.debt,
    unlimited: included === UNLIMITED,
    parts: parts.filter(({ granted, remaining }) => granted > 0 || remaining > 0),
  };
}
