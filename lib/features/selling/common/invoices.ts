import type Stripe from "stripe";
import type { BilledLine } from "../../../billing/selling/changes.ts";

const MAX_LINES = 1000;

export async function linesOf(stripe: Stripe, { id, lines }: Stripe.Invoice): Promise<BilledLine[]> {
  const all = lines.has_more
    ? await stripe.invoices.listLineItems(id, { limit: 100 }).autoPagingToArray({ limit: MAX_LINES })
    : lines.data;
  return all.map(({ amount, period }) => ({ amount, ...period }));
}
