// The storage port on LMDB. A write is visible at once and reaches the disk with the next group commit, in order, so a
// crash loses only a suffix of the writes. Whoever tells the outside world of one waits for `durable` first.
import { setImmediate as nextTurn } from "node:timers/promises";
import { ConflictError, UnavailableError } from "../engine/store/errors.ts";
import { checkLimits, packedSize } from "../engine/store/limits.ts";
import {
  type Add,
  FEED_SORT_KEY,
  type IndexEntry,
  type Item,
  type Key,
  keyOfWrite,
  type Range,
  type Store,
  type Write,
} from "../engine/store/store.ts";
import { applied, holds } from "./conditions.ts";
import { openFiles, placeOf } from "./database.ts";
import { type Change, LoggedTables, lineOf } from "./logged-tables.ts";
import { RecentItems } from "./recent-items.ts";

/** JSON this short fits DynamoDB's limits however many go in one transaction, so it need not be packed to tell. */
const SURELY_FITS_BYTES = 36_000;

function sizeOf(item: Item, changes: readonly Change[]): number {
  const bytes = changes.find(({ after }) => after === item)?.line.length ?? 0;
  return bytes <= SURELY_FITS_BYTES ? bytes : packedSize(item);
}

export class EmbeddedStore implements Store {
  /** The change feed. */
  onEntry: (item: Item) => void = () => {};
  readonly #tables: LoggedTables;
  readonly #recent = new RecentItems();
  #closing: Promise<void> | undefined;

  private constructor(tables: LoggedTables) {
    this.#tables = tables;
  }

  static async open(directory: string): Promise<EmbeddedStore> {
    return new EmbeddedStore(new LoggedTables(await openFiles(directory)));
  }

  #refuseIfClosed(): void {
    if (this.#closing) throw new UnavailableError("The store is closed");
  }

  #read(place: string): Item | undefined {
    this.#refuseIfClosed();
    const recent = this.#recent.get(place);
    if (recent !== undefined) return recent ?? undefined;
    const json = this.#tables.get(place);
    const item: Item | undefined = json && JSON.parse(json.toString());
    this.#remember(place, item, json);
    return item;
  }

  #remember(place: string, item: Item | undefined, json: Buffer | undefined): void {
    // Entries are large, and seldom read again.
    if (!place.endsWith(FEED_SORT_KEY)) this.#recent.set(place, item ?? null, json?.length);
  }

  async get(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.#read(placeOf(key)));
  }

  async query(range: Range): Promise<Item[]> {
    await this.durable();
    return this.#tables.query(range);
  }

  async queryIndex(range: Range): Promise<IndexEntry[]> {
    await this.durable();
    return this.#tables.queryIndex(range);
  }

  async write(writes: readonly Write[]): Promise<void> {
    this.#apply(writes);
  }

  async add(write: Add): Promise<Item> {
    this.#apply([write]);
    return this.#read(placeOf(write.key)) as Item;
  }

  #apply(writes: readonly Write[]): void {
    this.#refuseIfClosed();
    this.#tables.refuseWhileFailing();
    const changes: Change[] = [];
    let isRefused = false;
    for (const write of writes) {
      const key = keyOfWrite(write);
      const place = placeOf(key);
      const before = this.#read(place);
      const after = applied(write, before);
      isRefused ||= !holds(write, before);
      if (after !== before) changes.push({ key, place, before, after, line: lineOf(key, after) });
    }
    checkLimits(writes, (item) => sizeOf(item, changes));
    if (isRefused) throw new ConflictError("A condition did not hold");
    for (const change of changes) {
      const { place, before, after, line } = change;
      this.#tables.change(change);
      this.#remember(place, after, line);
      if (!before && after?.sk === FEED_SORT_KEY) this.onEntry(after);
    }
  }

  /** Resolves once every write so far is with LMDB's thread. Work that starts then overlaps the wait for the disk. */
  async underWay(): Promise<void> {
    await this.#tables.logStarted();
    await nextTurn();
  }

  /** Resolves once every write so far is on disk. */
  async durable(): Promise<void> {
    this.#refuseIfClosed();
    await this.#tables.durable();
    this.#refuseIfClosed();
  }

  /** Deletes what has expired by `now`, in epoch seconds, as DynamoDB's TTL does. */
  async expire(now: number): Promise<void> {
    await this.durable();
    let seen = 0;
    for (const place of await this.#tables.places()) {
      const item = this.#read(place);
      if (item?.expiresAt !== undefined && item.expiresAt <= now) this.#apply([{ op: "delete", key: item }]);
      if (++seen % 1000 === 0) await nextTurn();
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#tables.close();
    return this.#closing;
  }
}
