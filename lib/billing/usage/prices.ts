// Overage is billed at the price at which it was taken, so a period has a share for each price.
import type { OveragePrice } from "../wire/usage.ts";
import type { EarlierPrice, EndedPeriod, Period } from "./meter.ts";
import type { OverageTerms } from "./terms.ts";

const isSamePrice = (a: OveragePrice, b: OveragePrice): boolean =>
  a.unit === b.unit && a.amount === b.amount && a.currency === b.currency;

/** Less the use that has been undone since, which comes off the newest. */
const earlierPricesOf = ({ earlierPrices = [], consumed, overage }: Period): EarlierPrice[] =>
  earlierPrices.map((earlier) => ({
    ...earlier,
    consumed: Math.min(earlier.consumed, consumed),
    overage: Math.min(earlier.overage, overage),
  }));

/** Notes the terms of the overage that a period is about to count. */
export function billAt(period: Period, terms: OverageTerms, now: number): void {
  const { billing, consumed, overage } = period;
  const earlier = earlierPricesOf(period);
  if (billing && overage > 0 && !isSamePrice(billing, terms)) earlier.push({ billing, consumed, overage, until: now });
  if (earlier.length) period.earlierPrices = earlier;
  period.billing = terms;
}

/** Each share is a period of its own, with its own start. */
export function splitByPrice(period: EndedPeriod): EndedPeriod[] {
  const earlier = earlierPricesOf(period);
  let before = { consumed: 0, overage: 0, end: period.start };
  return [...earlier, { ...period, until: period.end }].map(({ until, ...upTo }, n) => {
    const latestEnd = period.end - (earlier.length - n);
    const end = Math.min(Math.max(until, before.end + 1), latestEnd);
    const [consumed, overage] = [upTo.consumed - before.consumed, upTo.overage - before.overage];
    const share = { ...period, ...upTo, consumed, overage, start: before.end, end };
    before = { ...upTo, end };
    return share;
  });
}
