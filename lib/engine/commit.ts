// One transaction in the making. It holds only if none of the records that it relies on has changed since it was read.
import { isDeepStrictEqual } from "node:util";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import type { Change } from "../billing/wire/wire.ts";
import { type Cause, putTask } from "./ledger.ts";
import type { Clock, Settings } from "./ports.ts";
import { type Ref, startingWith } from "./store/keys.ts";
import { itemPage, pages } from "./store/reading.ts";
import { type Key, keyOfWrite, type ReadStore, type Write } from "./store/store.ts";
import { recordIndex, recordKey, type Table, withDefaults } from "./store/tables.ts";
import type { Task } from "./tasks.ts";

/** A record as it was read, and as it will be written. */
export interface Edit<Row> {
  id: string;
  before: Row;
  after: Row;
  /** 0 if it was not stored. */
  version: number;
}

interface Tracked extends Edit<object> {
  table: Table<unknown>;
  /** What the commit does with it even if it is unedited. */
  hold: "nothing" | "check" | "rewrite";
  /** Undefined while it is not known. */
  isEdited: boolean | undefined;
}

export interface Announcement {
  change: Change;
  /** The record that the change is about, whose events are kept in order. */
  subject?: Ref | undefined;
  /** It is for this receiver alone. */
  receiverId?: string | undefined;
}

/** Whether `fields` would change a record. */
function differs(record: object, fields: object, isSame: (a: unknown, b: unknown) => boolean): boolean {
  const [known, given] = [record as Record<string, unknown>, fields as Record<string, unknown>];
  return Object.keys(given).some((field) => given[field] !== known[field] && !isSame(given[field], known[field]));
}

/** Many observers ask, so the answer is kept until the next update. */
function isEdited(tracked: Tracked): boolean {
  tracked.isEdited ??= differs(tracked.before, tracked.after, isDeepStrictEqual);
  return tracked.isEdited;
}

export class Commit {
  readonly store: ReadStore;
  readonly catalogue: Catalogue;
  readonly now: number;
  cause: Cause;
  readonly announcements: Announcement[] = [];
  /** Records to derive again, once, before the commit closes. */
  readonly stale = new Set<Ref>();
  /** By kind, then by id. */
  readonly #records = new Map<string, Map<string, Tracked>>();
  readonly #writes = new Map<string, Write>();

  constructor({ store, settings, clock }: { store: ReadStore; settings: Settings; clock: Clock }, cause: Cause) {
    this.store = store;
    this.catalogue = settings.catalogue;
    this.now = clock.now();
    this.cause = cause;
  }

  #known(table: Table<unknown>, id: string): Tracked | undefined {
    return this.#records.get(table.kind)?.get(id);
  }

  async #load(table: Table<unknown>, id: string): Promise<Tracked> {
    const [item] = await this.store.get([recordKey(table.kind, id)]);
    const before = withDefaults(table, item?.data) as object;
    const version = item?.version ?? 0;
    const read: Tracked = { table, id, before, after: before, version, hold: "nothing", isEdited: false };
    // Another read of it may have ended meanwhile.
    const tracked = this.#known(table, id) ?? read;
    const ofKind = this.#records.get(table.kind) ?? new Map<string, Tracked>();
    this.#records.set(table.kind, ofKind.set(id, tracked));
    return tracked;
  }

  #tracked(table: Table<unknown>): Tracked[] {
    const ofKind = this.#records.get(table.kind);
    return ofKind ? [...ofKind.values()] : [];
  }

  /** A record as it will be after this commit, which holds only if nobody else changes it. */
  async read<Row>(table: Table<Row>, id: string): Promise<Readonly<Row>> {
    const tracked = this.#known(table, id) ?? (await this.#load(table, id));
    if (tracked.hold === "nothing") tracked.hold = "check";
    return tracked.after as Row;
  }

  /** Like `read`, but unless it is edited the commit does not depend on it, which saves a billed check. */
  async peek<Row>(table: Table<Row>, id: string): Promise<Readonly<Row>> {
    const tracked = this.#known(table, id) ?? (await this.#load(table, id));
    return tracked.after as Row;
  }

  /** Replaces the fields given, and gives the record with them. */
  async update<Row>(table: Table<Row>, id: string, fields: Partial<NoInfer<Row>>): Promise<Readonly<Row>> {
    const tracked = this.#known(table, id) ?? (await this.#load(table, id));
    if (differs(tracked.after, fields, Object.is)) {
      tracked.after = { ...tracked.after, ...fields };
      tracked.isEdited = undefined;
    }
    return tracked.after as Row;
  }

  /** Has a record written even if it is unedited. Whoever changes the items listed under it does this. */
  async touch<Row>(table: Table<Row>, id: string): Promise<Readonly<Row>> {
    const tracked = this.#known(table, id) ?? (await this.#load(table, id));
    tracked.hold = "rewrite";
    return tracked.after as Row;
  }

  /** The records of a table that this commit has read, edited or not. */
  seen<Row>(table: Table<Row>): Edit<Readonly<Row>>[] {
    return this.#tracked(table) as Edit<object>[] as Edit<Row>[];
  }

  edits<Row>(table: Table<Row>): Edit<Readonly<Row>>[] {
    return this.#tracked(table).filter(isEdited) as Edit<object>[] as Edit<Row>[];
  }

  /** A later write to the same item replaces an earlier one. */
  write(write: Write): void {
    const { pk, sk } = keyOfWrite(write);
    this.#writes.set(`${pk.length} ${pk}${sk}`, write);
  }

  put(key: Key, data: unknown, expiresAt?: number): void {
    this.write({ op: "put", item: { version: 1, ...key, data, ...(expiresAt && { expiresAt }) } });
  }

  remove(key: Key): void {
    this.write({ op: "delete", key });
  }

  /** The items under a record that has been touched, as they will be after this commit. */
  async list<Data>(pk: Ref, prefix: string): Promise<Data[]> {
    const found = new Map<string, Data>();
    const range = { pks: [pk], ...startingWith(prefix), limit: 1000 };
    for await (const items of pages((after) => itemPage<Data>(this.store, { ...range, after }))) {
      for (const { sk, data } of items) found.set(sk, data);
    }
    for (const write of this.#writes.values()) {
      const key = keyOfWrite(write);
      if (key.pk !== pk || !key.sk.startsWith(prefix)) continue;
      if (write.op === "put") found.set(key.sk, write.item.data as Data);
      else found.delete(key.sk);
    }
    return [...found.values()];
  }

  emit(change: Change, subject?: Ref, receiverId?: string): void {
    this.announcements.push({ change, subject, receiverId });
  }

  /** Leaves work for later, which starts only if this commit holds. */
  spawn(task: Task, dueAt = this.now): void {
    this.write(putTask(task, Math.max(dueAt, this.now), this.cause));
  }

  /** Like `spawn`, but what the task changes is put down to time, and not to this commit's cause. */
  setTimer(task: Task, dueAt: number): void {
    this.write(putTask(task, Math.max(dueAt, this.now)));
  }

  /** Empty when nothing changed. */
  writes(): Write[] {
    const edits: Write[] = [];
    const checks: Write[] = [];
    for (const tracked of [...this.#records.values()].flatMap((ofKind) => [...ofKind.values()])) {
      const { table, id, version, after, hold } = tracked;
      const key = recordKey(table.kind, id);
      if (hold === "rewrite" || isEdited(tracked)) {
        const index = recordIndex(table, id);
        const item = { version: version + 1, ...key, data: after, ...(index && { index }) };
        edits.push({ op: "put", item, ifVersion: version });
      } else if (hold === "check") {
        checks.push({ op: "check", key, ifVersion: version });
      }
    }
    return edits.length || this.#writes.size ? [...edits, ...checks, ...this.#writes.values()] : [];
  }
}
