// Keeps a payer's untied sales on its record, so that two which arrive at once still see each other.
import { isDeepStrictEqual } from "node:util";
import { latest } from "../../billing/facts/history.ts";
import { decideLookAlike, type LookAlikeDecision, untiedSaleOf } from "../../billing/purchases/look-alikes.ts";
import type { Sale } from "../../billing/purchases/purchase.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import { payers, sessions } from "../records/records.ts";
import type { SaleGroup } from "./sales.ts";

export async function compareWithUntied(
  commit: Commit,
  payerId: string,
  group: SaleGroup,
  { sales, isPurchase }: { sales: Sale[]; isPurchase: boolean },
): Promise<LookAlikeDecision> {
  const invoice = group.invoice?.history ? latest(group.invoice.history) : null;
  const sale = untiedSaleOf({ ...group, sales }, invoice);
  const { untied: known = [] } = await (sale ? commit.read(payers, payerId) : commit.peek(payers, payerId));
  const decision = decideLookAlike(known, { saleIds: group.saleIds, sale, isPurchase }, commit.now);
  const { untied, waitsUntil, affected } = decision;

  if (!isDeepStrictEqual(untied, known)) await commit.update(payers, payerId, { untied });
  for (const id of affected) commit.spawn({ kind: "refresh", refs: [refOf(sessions.kind, id)] });
  const hasTimer = known.some((each) => each.waitsUntil === waitsUntil && group.saleIds.includes(each.id));
  if (sale && waitsUntil && !hasTimer) {
    commit.setTimer({ kind: "refresh", refs: [refOf(sessions.kind, sale.id)] }, waitsUntil);
  }
  return decision;
}
