// Keeps items and their index on disk. A change goes to the log at once, and waits in memory until a checkpoint moves
// it into the tables with many others. After a crash, the log gives back what was waiting.
import type { IndexEntry, Item, Key, Range } from "../engine/store/store.ts";
import { BufferedTable } from "./buffered-table.ts";
import { closeFiles, type Files, indexPlaceOf, placeOf } from "./database.ts";
import { GroupCommit } from "./group-commit.ts";
import { WriteAheadLog } from "./write-ahead-log.ts";

export const CHECKPOINT_BYTES = 4_000_000;
/** A query looks through all the changes that wait, so with more than this it asks for a checkpoint. */
const FEW_CHANGES = 200;

export interface Change {
  key: Key;
  place: string;
  before: Item | undefined;
  /** Without it, the item is removed. */
  after: Item | undefined;
  /** `after`, or for a removal the key, as JSON. */
  line: Buffer;
}

export const lineOf = ({ pk, sk }: Key, after: Item | undefined): Buffer =>
  Buffer.from(JSON.stringify(after ?? { pk, sk }));

export class LoggedTables {
  readonly #files: Files;
  readonly #items: BufferedTable;
  readonly #index: BufferedTable;
  readonly #log: WriteAheadLog;
  readonly #checkpoints = new GroupCommit(() => this.#checkpoint());
  #bytesSinceCheckpoint = 0;

  constructor(files: Files) {
    this.#files = files;
    this.#items = new BufferedTable(files.items);
    this.#index = new BufferedTable(files.index);
    this.#log = new WriteAheadLog(files.log);
    for (const line of this.#log.lines()) this.#replay(line);
  }

  /** A line holds its whole item, so it does no harm to replay some that the tables have. */
  #replay(line: string): void {
    const logged: Key & Partial<Item> = JSON.parse(line);
    const place = placeOf(logged);
    const stored = this.get(place);
    const before = stored && JSON.parse(stored.toString());
    const after = logged.version === undefined ? undefined : (logged as Item);
    this.#buffer({ key: logged, place, before, after, line: Buffer.from(line) });
  }

  /** The item as JSON. */
  get(place: string): Buffer | undefined {
    return this.#items.get(place);
  }

  query(range: Range): Item[] {
    return this.#scan(this.#items, range, "\0");
  }

  queryIndex(range: Range): IndexEntry[] {
    return this.#scan(this.#index, range, "\x01");
  }

  #scan<Row>(table: BufferedTable, range: Range, pastTo: string): Row[] {
    if (table.waitingCount > FEW_CHANGES) this.#checkpoints.request();
    return table.scan(range, pastTo);
  }

  /** The place of every item, after a checkpoint. */
  async places(): Promise<Iterable<string>> {
    this.#checkpoints.request();
    await this.#checkpoints.ended();
    return this.#files.items.getKeys({ snapshot: false }).map((key) => key.toString());
  }

  /** Changes that are made with no wait between them reach the disk together, or not at all. */
  change(change: Change): void {
    this.#buffer(change);
    this.#log.append(change.line);
    if (this.#bytesSinceCheckpoint > CHECKPOINT_BYTES) this.#checkpoints.request();
  }

  #buffer({ key, place, before, after, line }: Change): void {
    this.#items.set(place, after ? line : null);
    this.#bytesSinceCheckpoint += line.length;
    if (before?.index?.pk === after?.index?.pk && before?.index?.sk === after?.index?.sk) return;
    if (before?.index) this.#index.set(indexPlaceOf(before.index, place), null);
    if (!after?.index) return;
    const entry: IndexEntry = { key: { pk: key.pk, sk: key.sk }, index: after.index };
    this.#index.set(indexPlaceOf(after.index, place), Buffer.from(JSON.stringify(entry)));
  }

  async #checkpoint(): Promise<void> {
    const mark = this.#log.mark();
    const flushes = [this.#items.beginFlush(), this.#index.beginFlush()];
    this.#bytesSinceCheckpoint = 0;
    // Were the tables ahead of the log, a replay would put older items over newer ones.
    await this.#log.commits.ended();
    this.#log.commits.refuseWhileFailing();
    await this.#files.root.batch(() => {
      for (const flush of flushes) flush.write();
    });
    for (const flush of flushes) flush.forget();
    this.#log.dropBefore(mark);
  }

  /** While the disk refuses changes, those that were taken wait in memory, and no more may be. */
  refuseWhileFailing(): void {
    this.#log.commits.refuseWhileFailing();
    this.#checkpoints.refuseWhileFailing();
  }

  /** Resolves once the log has begun to save every change so far. */
  logStarted(): Promise<void> {
    return this.#log.commits.started();
  }

  /** Resolves once every change so far is on disk. It also waits for checkpoints that lag, which bounds the memory. */
  async durable(): Promise<void> {
    await this.#log.commits.ended();
    if (this.#bytesSinceCheckpoint > 2 * CHECKPOINT_BYTES) await this.#checkpoints.started();
    this.refuseWhileFailing();
  }

  /** It leaves everything in the tables, if the disk has room. */
  async close(): Promise<void> {
    await this.#log.commits.ended();
    this.#checkpoints.request();
    await this.#checkpoints.ended();
    await this.#log.commits.ended();
    await closeFiles(this.#files);
  }
}
