// Reads a credit note: how much it gives back, by which way, and of which lines.
import type { z } from "zod";
import { sum } from "../common/collections.ts";
import type { CreditedLine, CreditNoteState } from "../facts/facts.ts";
import type * as shapes from "./shapes.ts";

type CreditNote = z.infer<typeof shapes.creditNote>;

function creditedLines({ lines }: CreditNote): CreditedLine[] {
  if (!lines || lines.has_more) return [];
  return lines.data.map(({ invoice_line_item: lineId, amount, discount_amount: discount, quantity }) => ({
    lineId,
    amount: Math.max(0, amount - (discount ?? 0)),
    quantity,
  }));
}

type WaysBack = Pick<CreditNoteState, "amountRefunded" | "amountOutOfBand" | "hasUnknownRefund">;

/** Before 2025-03-31 it names its refund and not the amount, which is then known only if nothing else shares it. */
function waysBack(object: CreditNote, amount: number): WaysBack {
  const { refund, refunds, out_of_band_amount: amountOutOfBand, customer_balance_transaction: toBalance } = object;
  if (refund && !refunds) {
    return amountOutOfBand || toBalance ? { amountRefunded: 0, hasUnknownRefund: true } : { amountRefunded: amount };
  }
  const amountRefunded = sum(refunds?.map((each) => each.amount_refunded) ?? []);
  return { amountRefunded, ...(amountOutOfBand && { amountOutOfBand }) };
}

export function creditNote(object: CreditNote): CreditNoteState {
  const amount = object.post_payment_amount ?? (object.type === "pre_payment" ? 0 : object.amount);
  const amountWaived = object.amount - amount;
  const lines = creditedLines(object);
  return {
    created: object.created,
    amount,
    ...waysBack(object, amount),
    ...(amountWaived > 0 && { amountWaived }),
    ...(lines.some((line) => line.amount > 0) && { lines }),
    isVoid: object.status === "void",
  };
}
