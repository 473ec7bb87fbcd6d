// A gauge counts what is in use now, so its total lies on whichever parts the customer has now.
import { count, draw, giveBack } from "./drawing.ts";
import { DEBT, OVERAGE, totalDrawn } from "./draws.ts";
import { allowancePart, leadOf, type Meter } from "./meter.ts";

/** Takes a gauge's total off its parts, makes the change, and draws the total again. Other meters only get the change. */
export function redrawGauge(draft: Meter, change: () => void = () => {}): void {
  if (draft.reset !== null) {
    change();
    return;
  }
  const { consumed, overage, draws } = draft.period;
  const debtBefore = draft.debt;
  giveBack(draft, draws);
  const debt = debtBefore - draft.debt;
  draft.period = { ...draft.period, consumed: 0, draws: [] };
  change();

  const covered = draw(draft, consumed);
  const uncovered = consumed - totalDrawn(covered);
  const asOverage = Math.min(overage, uncovered);
  const asDebt = Math.min(debt, uncovered - asOverage);
  // What a smaller plan no longer covers is neither billed nor owed.
  const overQuota = uncovered - asOverage - asDebt;
  const lead = leadOf(draft);
  lead.spent += overQuota;
  count(draft, [...covered, [allowancePart(lead).name, overQuota], [OVERAGE, asOverage], [DEBT, asDebt]]);
}
