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
import { type Files, indexPlaceOf, openFiles, placeOf, scan } from "./database.ts";

/** JSON this short fits DynamoDB's limits however many go in one transaction, so it need not be packed to tell. */
const SURELY_FITS = 12_000;
const RECENT_LENGTH = 1_000_000;
const RETRY_COMMIT_MS = 2000;

interface Change {
  item: Item | undefined;
  json: string;
  /** The item's place in the index on disk before this change. */
  oldIndex: Key | undefined;
}

export class EmbeddedStore implements Store {
  /** The change feed. */
  onEntry: (item: Item) => void = () => {};
  readonly #files: Files;
  #waiting = new Map<string, Change>();
  #committing = new Map<string, Change>();
  /** Two generations of items lately written, which are the ones likely to be read. */
  #recent = [new Map<string, Item | undefined>(), new Map<string, Item | undefined>()] as const;
  #recentLength = 0;
  #lastStart: Promise<void> = Promise.resolve();
  #lastCommit: Promise<void> = Promise.resolve();
  /** Why the disk refused the last commit. Its changes wait in memory, and no more are taken until it succeeds. */
  #failure: { error: UnavailableError; at: number } | undefined;
  #isClosed = false;

  private constructor(files: Files) {
    this.#files = files;
  }

  static async open(directory: string): Promise<EmbeddedStore> {
    return new EmbeddedStore(await openFiles(directory));
  }

  #read(place: string): Item | undefined {
    if (this.#isClosed) throw new UnavailableError("The store is closed");
    const change = this.#waiting.get(place) ?? this.#committing.get(place);
    if (change) return change.item;
    for (const generation of this.#recent) if (generation.has(place)) return generation.get(place);
    const json = this.#files.items.get(Buffer.from(place));
    return json === undefined ? undefined : JSON.parse(json);
  }

  async get(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.#read(placeOf(key)));
  }

  async query(range: Range): Promise<Item[]> {
    await this.durable();
    return scan(this.#files.items, range, "\0");
  }

  async queryIndex(range: Range): Promise<IndexEntry[]> {
    await this.durable();
    return scan(this.#files.index, range, "\x01");
  }

  async write(writes: readonly Write[]): Promise<void> {
    this.#apply(writes);
  }

  async add(write: Add): Promise<Item> {
    this.#apply([write]);
    return this.#read(placeOf(write.key)) as Item;
  }

  #apply(writes: readonly Write[]): void {
    this.#refuseWhileFailing();
    const steps = writes.map((write) => {
      const place = placeOf(keyOfWrite(write));
      const before = this.#read(place);
      const item = applied(write, before);
      return { write, place, before, item, json: item && item !== before ? JSON.stringify(item) : "" };
    });
    checkLimits(writes, (item) => {
      const length = steps.find((step) => step.item === item)?.json.length ?? 0;
      return length <= SURELY_FITS ? length * 3 : packedSize(item);
    });
    if (!steps.every(({ write, before }) => holds(write, before))) throw new ConflictError("A condition did not hold");
    for (const { place, before, item, json } of steps) {
      if (item === before) continue;
      if (!this.#waiting.size) this.#scheduleCommit();
      const earlier = this.#waiting.get(place);
      this.#waiting.set(place, { item, json, oldIndex: earlier ? earlier.oldIndex : before?.index });
      if (!before && item?.sk === FEED_SORT_KEY) this.onEntry(item);
    }
  }

  /** Now and then it also tries the disk again, so that making room is all that it takes to go on. */
  #refuseWhileFailing(): void {
    if (!this.#failure) return;
    if (!this.#isClosed && performance.now() - this.#failure.at > RETRY_COMMIT_MS) {
      this.#failure.at = performance.now();
      this.#scheduleCommit();
    }
    throw this.#failure.error;
  }

  #scheduleCommit(): void {
    this.#lastStart = this.#lastCommit.then(() => nextTurn());
    this.#lastCommit = this.#lastStart.then(() => this.#commit()).catch((error) => this.#keepUncommitted(error));
  }

  async #keepUncommitted(error: Error & { commitError?: Promise<never> }): Promise<void> {
    for (const [place, failed] of this.#committing) {
      const later = this.#waiting.get(place);
      this.#waiting.set(place, later ? { ...later, oldIndex: failed.oldIndex } : failed);
    }
    this.#committing = new Map();
    // LMDB gives the cause as a second rejection, which would end the process if it were left alone.
    const cause: Error = (await error.commitError?.catch((reason) => reason)) ?? error;
    const message = `The data directory cannot be written (${cause.message}). Check that its disk has room`;
    this.#failure = { error: new UnavailableError(message), at: performance.now() };
  }

  async #commit(): Promise<void> {
    const { root, items, index } = this.#files;
    [this.#committing, this.#waiting] = [this.#waiting, new Map()];
    await root.batch(() => {
      for (const [place, { item, json, oldIndex }] of this.#committing) {
        if (item) items.put(Buffer.from(place), json);
        else items.remove(Buffer.from(place));
        if (oldIndex?.pk === item?.index?.pk && oldIndex?.sk === item?.index?.sk) continue;
        if (oldIndex) index.remove(indexPlaceOf(oldIndex, place));
        if (!item?.index) continue;
        const entry: IndexEntry = { key: { pk: item.pk, sk: item.sk }, index: item.index };
        index.put(indexPlaceOf(item.index, place), JSON.stringify(entry));
      }
    });
    this.#failure = undefined;
    for (const [place, { item, json }] of this.#committing) {
      // Entries are large, and seldom read again.
      if (place.endsWith(FEED_SORT_KEY)) continue;
      this.#recent[0].set(place, item);
      this.#recentLength += json.length + place.length;
    }
    this.#committing = new Map();
    if (this.#recentLength > RECENT_LENGTH) [this.#recent, this.#recentLength] = [[new Map(), this.#recent[0]], 0];
  }

  /** Resolves once every write so far is with LMDB's thread. Work that starts then overlaps the wait for the disk. */
  async underWay(): Promise<void> {
    await this.#lastStart;
    await nextTurn();
  }

  /** Resolves once every write so far is on disk. */
  async durable(): Promise<void> {
    await this.#lastCommit;
    if (this.#isClosed) throw new UnavailableError("The store is closed");
    this.#refuseWhileFailing();
  }

  /** Deletes what has expired by `now`, in epoch seconds, as DynamoDB's TTL does. */
  async expire(now: number): Promise<void> {
    await this.durable();
    let seen = 0;
    for (const { key } of this.#files.items.getRange({ snapshot: false })) {
      const item = this.#read(Buffer.from(key).toString());
      if (item?.expiresAt !== undefined && item.expiresAt <= now) this.#apply([{ op: "delete", key: item }]);
      if (++seen % 1000 === 0) await nextTurn();
    }
  }

  async close(): Promise<void> {
    await this.#lastCommit;
    this.#isClosed = true;
    await this.#files.root.close();
  }
}
