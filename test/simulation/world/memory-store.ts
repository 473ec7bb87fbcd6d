// The storage port in memory, with an index and reads that can lag.

import { ConflictError } from "../../../lib/engine/store/errors.ts";
import { checkLimits, packedSize } from "../../../lib/engine/store/limits.ts";
import {
  type Add,
  type IndexEntry,
  type Item,
  type Key,
  keyOfWrite,
  type Range,
  type Store,
  type Write,
} from "../../../lib/engine/store/store.ts";
import { applied, holds } from "../../../lib/local/conditions.ts";

/** Packing is slow, and JSON this short fits the limits without it. */
const SURELY_FITS = 12_000;

/** Text that sorts as its UTF-8 bytes do. */
const asBytes = (text: string) => (/[^ -~]/.test(text) ? Buffer.from(text).toString("latin1") : text);

class Partitions<Row> {
  readonly #partitions = new Map<string, Map<string, Row>>();

  get = (pk: string, id: string) => this.#partitions.get(pk)?.get(id);

  all = () => [...this.#partitions.values()].flatMap((rows) => [...rows.values()]);

  set(pk: string, id: string, row: Row | undefined) {
    const rows = this.#partitions.get(pk) ?? new Map();
    this.#partitions.set(pk, rows);
    if (row) rows.set(id, row);
    else rows.delete(id);
  }

  range({ pk, from, to, descending, limit }: Range, sortKey: (row: Row) => string) {
    const rows = this.#partitions.get(pk);
    if (!rows?.size) return [];
    const [least, most] = [asBytes(from ?? ""), to && asBytes(to)];
    return [...rows.values()]
      .map((row) => ({ row, sk: asBytes(sortKey(row)) }))
      .filter(({ sk }) => sk >= least && (most === undefined || sk <= most))
      .sort((a, b) => (a.sk < b.sk ? -1 : 1) * (descending ? -1 : 1))
      .slice(0, limit)
      .map(({ row }) => row);
  }
}

export class MemoryStore implements Store {
  onChange = (_item: Item, _before: Item | undefined) => {};
  /** Decides when the index catches up with a write. */
  updateIndex = (update: () => void) => update();
  /** Decides what an eventually consistent read sees. */
  eventualItem = (key: Key) => this.item(key);
  readonly #items = new Partitions<Item>();
  readonly #index = new Partitions<IndexEntry>();
  readonly #indexedAt = new Map<string, Key | undefined>();

  item = ({ pk, sk }: Key) => this.#items.get(pk, sk);
  items = () => this.#items.all();

  get = async (keys: readonly Key[], { consistent = true } = {}) =>
    keys.map(consistent ? this.item : this.eventualItem);
  query = async (range: Range) => this.#items.range(range, ({ sk }) => sk);
  queryIndex = async (range: Range) => this.#index.range(range, ({ index }) => index.sk);
  write = async (writes: readonly Write[]) => this.#apply(writes);

  add = async (write: Add) => {
    this.#apply([write]);
    return this.item(write.key) as Item;
  };

  #apply(writes: readonly Write[]) {
    const json = new Map(
      writes.flatMap((write) => (write.op === "put" ? [[write.item, JSON.stringify(write.item)]] : [])),
    );
    const jsonOf = (item: Item) => json.get(item) as string;
    checkLimits(writes, (item) => (jsonOf(item).length <= SURELY_FITS ? jsonOf(item).length : packedSize(item)));
    if (!writes.every((write) => holds(write, this.item(keyOfWrite(write))))) {
      throw new ConflictError("A condition did not hold");
    }
    for (const write of writes) {
      const { pk, sk } = keyOfWrite(write);
      const before = this.item({ pk, sk });
      const item = write.op === "put" ? JSON.parse(jsonOf(write.item)) : applied(write, before);
      if (item === before) continue;
      this.#items.set(pk, sk, item);
      if (item?.index || before?.index) this.updateIndex(() => this.#reindex({ pk, sk }));
      if (item) this.onChange(item, before);
    }
  }

  #reindex(key: Key) {
    const id = `${key.pk.length} ${key.pk}${key.sk}`;
    const [old, index] = [this.#indexedAt.get(id), this.item(key)?.index];
    if (old) this.#index.set(old.pk, id, undefined);
    if (index) this.#index.set(index.pk, id, { key, index });
    this.#indexedAt.set(id, index);
  }
}
