// An idempotency key is first remembered in its meter's journal, and then by a receipt. An entry leaves the journal only
// after its receipt is stored, so whoever reads the journal and then the receipt cannot miss both.
import { digest } from "../../billing/common/digest.ts";
import type { MeterAddress } from "../../billing/usage/meter.ts";
import type { Operation } from "../../billing/usage/operations.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import { isTransient } from "../../engine/retrying.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { type Journal, type Key, MAX_TRIMMED } from "../../engine/store/store.ts";
import { operationOf } from "./entries.ts";
import { type MeterItem, type MeterReading, meterIn } from "./meters.ts";

/** A trim is a write of its own, so it waits for this many entries. */
export const TRIM_AT = 12;
/** An add fails once an entry that its writer has not seen is trimmed, so the newest few stay. */
export const ENTRIES_KEPT = 2;
/** If a trim has not come after this many more entries, its writer has died. */
const RESCUE_EVERY = 40;

const receiptKey = ({ customerId, key }: MeterAddress, entryId: string): Key => ({
  pk: `receipt#${digest(JSON.stringify([customerId, key]), 16)}#${entryId}`,
  sk: "record",
});

/** Where format 1 kept the amount of a consume or a refund. */
export interface Format1Receipt {
  key: Key;
  kind: "consume" | "refund";
}

export function format1Receipt(
  address: MeterAddress,
  kind: Format1Receipt["kind"],
  idempotencyKey: string,
): Format1Receipt {
  const name = digest(JSON.stringify([address.customerId, address.key, kind, idempotencyKey]), 40);
  return { key: { pk: `spend#${name}`, sk: "record" }, kind };
}

/** The operation that was applied under an entry's id, if any. Call it only after the meter was read. */
export async function findOperation(
  { store, clock }: Context,
  address: MeterAddress,
  { stored, notes }: MeterReading,
  id: string,
  format1?: Format1Receipt,
): Promise<Operation | null> {
  const entry = stored?.journal?.entries.find((each) => each.id === id);
  if (entry) return operationOf(entry);
  const mayBeOfFormat1 = format1 && clock.now() < (notes.format1Until ?? 0);
  if (!stored?.journal?.start && !mayBeOfFormat1) return null;
  const [receipt, older] = await store.get([receiptKey(address, id), ...(mayBeOfFormat1 ? [format1.key] : [])]);
  if (receipt) return operationOf({ id, text: receipt.data as string });
  return older && format1 ? { kind: format1.kind, amount: older.data as number } : null;
}

/** Of all the writers to a busy meter, this picks one at a time. */
function isTurnToTrim({ entries: { length }, added }: Journal): boolean {
  if (length < TRIM_AT) return false;
  return length === TRIM_AT || added === 1 || added % RESCUE_EVERY === 0;
}

/** Turns the older entries into receipts, if it is the turn of the writer who left the item so. */
export async function trimJournal({ store, clock }: Context, address: MeterAddress, item: MeterItem): Promise<void> {
  const { pk, sk, version, journal } = item;
  if (!isTurnToTrim(journal)) return;
  const leaving = journal.entries.slice(0, Math.min(MAX_TRIMMED, journal.entries.length - ENTRIES_KEPT));
  const appliedTo = Math.max(item.data.appliedTo, journal.start + leaving.length);
  const data = { ...item.data, meter: meterIn(item, appliedTo), appliedTo };
  const keyed = leaving.filter(({ id }) => id !== "");
  const expiresAt = expiryFrom(clock.now());
  try {
    await concurrently(keyed, MAX_TRIMMED, ({ id, text }) =>
      store.write([{ op: "put", item: { ...receiptKey(address, id), version: 1, data: text, expiresAt } }]),
    );
    const conditions = { ifVersion: version, ifStart: journal.start };
    await store.write([{ op: "trim", key: { pk, sk }, data, entries: leaving.length, ...conditions }]);
  } catch (error) {
    // The spend itself has landed, and a later one will trim.
    if (!isTransient(error)) throw error;
  }
}
