// What follows every change to a meter: whatever it gains first pays what it owes. Each function changes its draft.
import { coverShortfall, returnCover } from "./cover.ts";
import { draw } from "./drawing.ts";
import { DEBT, drawnOn, splitDraws, substituting, totalDrawn } from "./draws.ts";
import type { Meter } from "./meter.ts";

function capRollover({ allowances }: Meter): void {
  for (const { rollover, terms } of allowances) {
    if (rollover && terms.rolloverMax)
      rollover.granted = Math.min(rollover.granted, rollover.spent + terms.rolloverMax);
  }
}

/** What was spent of a pack and then lost its payment counts against the lasting credits, until that is restored. */
function chargeUnpaid({ expiring, endedPacks = [], credits }: Meter): void {
  for (const pack of [...expiring, ...endedPacks]) {
    const { granted, spent, charged = 0, inherited = 0 } = pack;
    const unpaid = Math.max(0, spent - Math.max(granted, inherited));
    credits.spent += unpaid - charged;
    if (unpaid > 0) pack.charged = unpaid;
    else delete pack.charged;
  }
}

/** Oldest first. */
function payDebt(draft: Meter): void {
  if (draft.debt === 0) return;
  const periods = [...draft.ended, draft.period];
  const ofPeriods = periods.flatMap(({ draws }) => draws);
  const ofClosedPeriods = draft.debt - drawnOn(ofPeriods, DEBT);
  const paid = draw(draft, draft.debt);
  draft.debt -= totalDrawn(paid);
  const substitute = substituting(DEBT, splitDraws(paid, ofClosedPeriods)[1]);
  for (const period of periods) period.draws = substitute(period.draws);
}

export function rebalance(draft: Meter): void {
  capRollover(draft);
  chargeUnpaid(draft);
  returnCover(draft);
  // A pack that got some back may have lost its own payment.
  chargeUnpaid(draft);
  coverShortfall(draft);
  payDebt(draft);
}
