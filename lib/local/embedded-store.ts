// The storage port on LMDB. A write is visible at once and reaches the journal with the next group commit, in order, so
// a crash loses only a suffix of the writes. Whoever tells the outside world of one waits for `durable` first.
// Writes move on to LMDB in checkpoints of thousands, since each of its commits rewrites pages all over the file.
import { setImmediate as nextTurn } from "node:timers/promises";
import { ConflictError, UnavailableError } from "../pipeline/errors.ts";
import { checkLimits, packedSize } from "../pipeline/table/limits.ts";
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
} from "../pipeline/table/store.ts";
import { applied, holds } from "./conditions.ts";
import { type Change, closeFiles, DataDirectoryError, type Files, openFiles, placeOf, save, scan } from "./database.ts";

/** JSON this short fits DynamoDB's limits however many go in one transaction, so it need not be packed to tell. */
const SURELY_FITS = 32_000;
/** The size of journal that brings on a checkpoint. */
const CHECKPOINT_BYTES = 8_000_000;
const ITEMS_KEPT_PARSED = 256;

/** What the journal holds of a write: the item, or only the key of one that was deleted. */
type Image = Item | Key;

const toJson = (image: Image): Buffer => Buffer.from(JSON.stringify(image));

export class EmbeddedStore implements Store {
  /** The change feed. */
  onEntry: (item: Item) => void = () => {};
  readonly #files: Files;
  /** Images as JSON, for the next line of the journal. */
  #uncommitted: Buffer[] = [];
  /** The changes since the last checkpoint began, by place. */
  #unsaved = new Map<string, Change>();
  #unsavedBytes = 0;
  /** The changes of the last checkpoint, which may still be under way. */
  #lastSaved = new Map<string, Change>();
  /** What was lately read or written. It is kept so briefly that it dies young, which costs the collector nothing. */
  #parsed = new Map<string, Item | undefined>();
  #isCommitDue = false;
  #isCheckpointDue = false;
  #lastCommit: Promise<void> = Promise.resolve();
  #failure: UnavailableError | undefined;

  private constructor(files: Files) {
    this.#files = files;
  }

  static async open(directory: string): Promise<EmbeddedStore> {
    const store = new EmbeddedStore(await openFiles(directory));
    await store.#recover().catch(async (cause) => {
      await closeFiles(store.#files);
      throw new DataDirectoryError(`The data directory ${directory} cannot be opened: ${cause.message}.`, { cause });
    });
    return store;
  }

  /** Images are whole items, so it does no harm that a checkpoint may have saved them already. */
  async #recover(): Promise<void> {
    for (const image of (await this.#files.journal.read()) as Image[]) {
      const place = placeOf(image);
      this.#stage(place, this.#read(place), "version" in image ? image : undefined, toJson(image));
    }
    await this.#checkpoint(this.#takeUnsaved());
  }

  #read(place: string): Item | undefined {
    if (this.#failure) throw this.#failure;
    if (this.#parsed.has(place)) return this.#parsed.get(place);
    const change = this.#unsaved.get(place) ?? this.#lastSaved.get(place);
    const json = change ? change.json?.toString() : this.#files.items.get(Buffer.from(place));
    const item = json && JSON.parse(json);
    this.#keepParsed(place, item);
    return item;
  }

  #keepParsed(place: string, item: Item | undefined): void {
    if (this.#parsed.size >= ITEMS_KEPT_PARSED) this.#parsed = new Map();
    this.#parsed.set(place, item);
  }

  async get(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.#read(placeOf(key)));
  }

  async query(range: Range): Promise<Item[]> {
    await this.#saved();
    return scan(this.#files.items, range, "\0");
  }

  async queryIndex(range: Range): Promise<IndexEntry[]> {
    await this.#saved();
    return scan(this.#files.index, range, "\x01");
  }

  async write(writes: readonly Write[]): Promise<void> {
    this.#apply(writes);
  }

  async add(write: Add): Promise<number> {
    this.#apply([write]);
    return this.#read(placeOf(write.key))?.count as number;
  }

  #apply(writes: readonly Write[]): void {
    const steps = writes.map((write) => {
      const { pk, sk } = keyOfWrite(write);
      const place = placeOf({ pk, sk });
      const before = this.#read(place);
      const item = applied(write, before);
      return { write, place, before, item, json: item !== before && toJson(item ?? { pk, sk }) };
    });
    checkLimits(writes, (item) => {
      const { length } = steps.find((step) => step.item === item)?.json || [];
      return length <= SURELY_FITS ? length : packedSize(item);
    });
    if (!steps.every(({ write, before }) => holds(write, before))) throw new ConflictError("A condition did not hold");
    for (const { place, before, item, json } of steps) {
      if (!json) continue;
      this.#uncommitted.push(json);
      this.#stage(place, before, item, json);
      this.#scheduleCommit();
      if (!before && item?.sk === FEED_SORT_KEY) this.onEntry(item);
    }
  }

  #stage(place: string, before: Item | undefined, item: Item | undefined, json: Buffer): void {
    const earlier = this.#unsaved.get(place);
    this.#unsaved.set(place, {
      json: item && json,
      listing: item?.index && { key: { pk: item.pk, sk: item.sk }, index: item.index },
      oldIndex: earlier ? earlier.oldIndex : before?.index,
    });
    this.#unsavedBytes += json.length;
    this.#keepParsed(place, item);
  }

  #scheduleCommit(): void {
    if (this.#isCommitDue) return;
    this.#isCommitDue = true;
    this.#lastCommit = this.#lastCommit
      .then(() => nextTurn())
      .then(() => this.#commit())
      .catch((cause) => {
        this.#failure ??= new UnavailableError(`The data directory cannot be written (${cause.message})`, { cause });
      });
  }

  /** A checkpoint ends exactly where the journal does, so that reading the journal over it changes nothing. */
  async #commit(): Promise<void> {
    if (this.#failure) return;
    const images = this.#uncommitted;
    const changes = (this.#isCheckpointDue || this.#unsavedBytes > CHECKPOINT_BYTES) && this.#takeUnsaved();
    [this.#uncommitted, this.#isCommitDue, this.#isCheckpointDue] = [[], false, false];
    if (images.length) await this.#files.journal.append(images);
    if (changes) await this.#checkpoint(changes);
  }

  #takeUnsaved(): Map<string, Change> {
    [this.#lastSaved, this.#unsaved, this.#unsavedBytes] = [this.#unsaved, new Map(), 0];
    return this.#lastSaved;
  }

  async #checkpoint(changes: Map<string, Change>): Promise<void> {
    await save(this.#files, changes);
    await this.#files.journal.clear();
  }

  /** Resolves once every write so far is on disk. */
  async durable(): Promise<void> {
    await this.#lastCommit;
    if (this.#failure) throw this.#failure;
  }

  /** Resolves once every write so far is in LMDB, where ranges are read. */
  #saved(): Promise<void> {
    if (this.#unsaved.size) {
      this.#isCheckpointDue = true;
      this.#scheduleCommit();
    }
    return this.durable();
  }

  /** Deletes what has expired by `now`, in epoch seconds, as DynamoDB's TTL does. */
  async expire(now: number): Promise<void> {
    await this.#saved();
    let seen = 0;
    for (const { key } of this.#files.items.getRange({ snapshot: false })) {
      const item = this.#read(Buffer.from(key).toString());
      if (item?.expiresAt !== undefined && item.expiresAt <= now) this.#apply([{ op: "delete", key: item }]);
      if (++seen % 1000 === 0) await nextTurn();
    }
  }

  async close(): Promise<void> {
    await this.#lastCommit;
    this.#failure ??= new UnavailableError("The store is closed");
    // A commit may have begun meanwhile.
    await this.#lastCommit;
    await closeFiles(this.#files);
  }
}
