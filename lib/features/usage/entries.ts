// An operation as an entry of a meter's journal. Entries are short, because a busy meter must stay within the one
// kilobyte that DynamoDB counts as a write unit.
import { hash } from "node:crypto";
import type { MeterAddress } from "../../billing/usage/meter.ts";
import type { Operation } from "../../billing/usage/operations.ts";
import type { JournalEntry } from "../../engine/store/store.ts";

/** 84 bits, which only have to differ among one meter's keys. */
const ID_LENGTH = 14;

const LETTERS = { consume: "c", record: "r", refund: "f", hold: "h", settle: "s" } as const;

const KINDS = new Map(Object.entries(LETTERS).map(([kind, letter]) => [letter as string, kind as Operation["kind"]]));

/** Asks other writers to wait a moment. It changes no balance. */
export const PAUSE: JournalEntry = { id: "", text: "p" };

/** Each route has keys of its own. */
export function entryIdOf({ customerId, key }: MeterAddress, route: string, idempotencyKey: string): string {
  return hash("sha256", JSON.stringify([customerId, key, route, idempotencyKey]), "base64url").slice(0, ID_LENGTH);
}

/** A hold's id is that of its entry. */
export function entryOf(id: string, operation: Operation): JournalEntry {
  const text = `${LETTERS[operation.kind]}${operation.amount}`;
  if (operation.kind === "hold")
    return { id, text: `${text} ${operation.expiresAt.toString(36)} ${operation.holder}`.trimEnd() };
  return { id, text: operation.kind === "settle" ? `${text} ${operation.holdId}` : text };
}

/** Null for a pause. */
export function operationOf({ id, text }: JournalEntry): Operation | null {
  const kind = KINDS.get(text.charAt(0));
  if (!kind) return null;
  const [figure, detail = "", holder = ""] = text.slice(1).split(" ");
  const amount = Number(figure);
  if (kind === "hold") return { kind, amount, holdId: id, expiresAt: Number.parseInt(detail, 36), holder };
  return kind === "settle" ? { kind, amount, holdId: detail } : { kind, amount };
}
