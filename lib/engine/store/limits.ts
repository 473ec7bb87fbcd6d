// DynamoDB's limits, checked before a write so that every store refuses the same things.
import { LimitError } from "./errors.ts";
import { pack } from "./packing.ts";
import {
  type Item,
  type Key,
  keyOfWrite,
  MAX_ITEM_BYTES,
  MAX_PARTITION_KEY_BYTES,
  MAX_SORT_KEY_BYTES,
  MAX_TRANSACTION_BYTES,
  MAX_TRANSACTION_WRITES,
  type Write,
} from "./store.ts";

/** Attribute names and numbers. */
const OVERHEAD_BYTES = 64;

const bytesOfKey = (key: Key | undefined): number => (key ? Buffer.byteLength(key.pk) + Buffer.byteLength(key.sk) : 0);

function checkKey({ pk, sk }: Key): void {
  if (!pk || !sk) throw new LimitError("A key is empty");
  if (Buffer.byteLength(pk) > MAX_PARTITION_KEY_BYTES || Buffer.byteLength(sk) > MAX_SORT_KEY_BYTES) {
    throw new LimitError("A key is too long");
  }
}

/** `sizeOf` gives the bytes of an item's data once packed, or an upper bound of them. */
export function checkLimits(writes: readonly Write[], sizeOf: (item: Item) => number = packedSize): void {
  if (writes.length > MAX_TRANSACTION_WRITES)
    throw new LimitError(`A transaction has over ${MAX_TRANSACTION_WRITES} writes`);
  const seen = new Set<string>();
  let total = 0;
  for (const write of writes) {
    const key = keyOfWrite(write);
    checkKey(key);
    seen.add(`${key.pk.length} ${key.pk}${key.sk}`);
    if (write.op !== "put") continue;
    if (write.item.index) checkKey(write.item.index);
    const size = sizeOf(write.item) + bytesOfKey(key) + bytesOfKey(write.item.index) + OVERHEAD_BYTES;
    if (size > MAX_ITEM_BYTES) throw new LimitError("An item is over 400 KB");
    total += size;
  }
  if (seen.size < writes.length) throw new LimitError("A transaction has two writes to one item");
  if (total > MAX_TRANSACTION_BYTES) throw new LimitError("A transaction is over 4 MB");
}

export const packedSize = ({ data }: Item): number => pack(data).length;
