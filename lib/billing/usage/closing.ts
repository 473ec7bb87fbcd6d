// The end of a meter's period, and the record that it leaves.
import { digest, localId } from "../common/digest.ts";
import { isoFromMs } from "../common/time.ts";
import type { OveragePeriod } from "../wire/usage.ts";
import { CREDITS, joined } from "./draws.ts";
import {
  type EndedPeriod,
  endOf,
  holdsOf,
  leadOf,
  type Meter,
  type MeterAddress,
  overageHeldBy,
  type Period,
  tallyOf,
} from "./meter.ts";
import { earliest } from "./periods.ts";
import { splitByPrice } from "./prices.ts";

/** A period as it is stored. Format 1 has only its bounds and figures. */
export type PeriodRecord = Pick<OveragePeriod, "periodStart" | "periodEnd" | "consumed" | "overage"> &
  Partial<Pick<OveragePeriod, "stripeSubscriptionId" | "overagePrice">>;

/** Ends the draft's period, while the allowance that led it still does. */
export function endPeriod(draft: Meter, at: number): void {
  const { period } = draft;
  const lead = leadOf(draft);
  const holds = holdsOf(draft);
  const creditNames = new Set([CREDITS, ...draft.expiring.map(({ id }) => id)]);
  const refundable = joined(period.draws.filter(([name]) => creditNames.has(name)));
  if (refundable.length && period.overage === 0) draft.refundable = refundable;
  else delete draft.refundable;
  if (period.consumed > 0) lead.closed = tallyOf(draft);
  draft.period = { consumed: 0, overage: 0, draws: [] };
  if (period.consumed === 0 && !holds.length) return;

  const start = Math.max(lead.start, draft.lastEnd);
  // A period is known by its start, so no two may share one. Each change of price can still make another.
  const priceChanges = (period.earlierPrices?.length ?? 0) + holds.filter(({ billing }) => billing).length;
  const end = Math.max(at, start + 1 + priceChanges);
  const { source, id } = lead.terms;
  draft.ended.push({ ...period, start, end, ...(source === "subscription" && { subscription: id as string }) });
  draft.lastEnd = end;
  for (const hold of holds) hold.endedPeriod = start;
}

function recordOf({ start, end, consumed, overage, billing, subscription }: EndedPeriod): PeriodRecord {
  return {
    periodStart: isoFromMs(start),
    periodEnd: isoFromMs(end),
    consumed,
    overage,
    stripeSubscriptionId: (billing ? billing.subscription : subscription) ?? null,
    overagePrice: billing ? { unit: billing.unit, amount: billing.amount, currency: billing.currency } : null,
  };
}

/** Takes out the ended periods whose holds are over. One that turned out to have no use leaves no record. */
export function takeClosed(meter: Meter): { meter: Meter; closed: PeriodRecord[] } {
  const waiting = meter.ended.filter((period) => holdsOf(meter, period).length > 0);
  const over = meter.ended.filter((period) => !waiting.includes(period));
  const closed = over.flatMap(splitByPrice).filter(({ consumed }) => consumed > 0);
  return { meter: { ...meter, ended: waiting }, closed: closed.map(recordOf) };
}

/** The latest time by which the meter must be looked at again, for a period with overage to close. */
export function closingDueAt(meter: Meter): number | null {
  const hasOverage = ({ overage }: Period, ended?: EndedPeriod): boolean =>
    overage + overageHeldBy(holdsOf(meter, ended)) > 0;
  const lastLapseOf = (ended: EndedPeriod): number =>
    Math.max(meter.at, ...holdsOf(meter, ended).map(({ expiresAt }) => expiresAt));
  const lapses = meter.ended.filter((ended) => hasOverage(ended, ended)).map(lastLapseOf);
  return earliest(hasOverage(meter.period) ? endOf(leadOf(meter)) : null, ...lapses);
}

export function periodView({ customerId, key }: MeterAddress, record: PeriodRecord): OveragePeriod {
  const { periodStart, periodEnd, consumed, overage, stripeSubscriptionId = null, overagePrice = null } = record;
  return {
    id: `per_${digest(JSON.stringify([customerId, key, periodStart]), 24)}`,
    periodStart,
    periodEnd,
    consumed,
    overage,
    subscriptionId: stripeSubscriptionId && localId("sub", stripeSubscriptionId),
    stripeSubscriptionId,
    overagePrice,
  };
}
