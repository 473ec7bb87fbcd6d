// One commit in the making. Records are edited as drafts, and the commit holds only if none of them has changed since
// it was read. A draft's fields are replaced, never edited in place.
import { isDeepStrictEqual } from "node:util";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import type { Change } from "../billing/wire/wire.ts";
import type { Context } from "./ports.ts";
import { type Ref, startingWith } from "./store/keys.ts";
import { type Cause, putTask } from "./ledger.ts";
import type { Pointer } from "../pipeline/records/pointers.ts";
import { getOne, itemPage, pages } from "./store/reading.ts";
import { type Erasable, recordIndex, recordKey, type Subject, type Table, withDefaults } from "../pipeline/records/records.ts";
import { type Key, keyOfWrite, type Store, type Write } from "./store/store.ts";
import type { Task } from "./tasks.ts";

interface Draft {
  key: Key;
  index: Key | undefined;
  version: number;
  stored: object;
  record: object;
  guarded: boolean;
  touched: boolean;
}

export interface Announcement {
  change: Change;
  subject?: Subject;
  about?: Ref;
}

/** What to derive again for a customer before the commit. */
export interface Staleness {
  identity?: boolean;
  /** Its Stripe customer has changed. */
  profile?: boolean;
  access?: boolean;
}

function isEdited({ stored, record, touched }: Draft): boolean {
  const before = stored as Record<string, unknown>;
  return touched || Object.entries(record).some(([field, value]) => !isDeepStrictEqual(value, before[field]));
}

export class Unit {
  readonly store: Store;
  readonly catalogue: Catalogue;
  readonly now: number;
  cause: Cause;
  readonly announcements: Announcement[] = [];
  readonly staleCustomers = new Map<string, Staleness>();
  readonly #drafts = new Map<string, Draft>();
  readonly #writes = new Map<string, Write>();

  constructor({ store, settings, clock }: Context, cause: Cause) {
    this.store = store;
    this.catalogue = settings.catalogue;
    this.now = clock.now();
    this.cause = cause;
  }

  async #draft<Row>(table: Table<Row>, id: string): Promise<Draft> {
    const key = recordKey(table.kind, id);
    const known = this.#drafts.get(key.pk);
    if (known) return known;
    const item = await getOne(this.store, key);
    const stored = withDefaults(table, item?.data) as object;
    const index = item?.index ?? recordIndex(table.kind, id);
    const version = item?.version ?? 0;
    const draft = { key, index, version, stored, record: { ...stored }, guarded: false, touched: false };
    this.#drafts.set(key.pk, draft);
    return draft;
  }

  /** A record to edit or to rely on. Calls must not overlap. */
  async open<Row>(table: Table<Row>, id: string): Promise<Row> {
    const draft = await this.#draft(table, id);
    draft.guarded = true;
    return draft.record as Row;
  }

  /** Like `open`, but unless it is edited the commit does not depend on it, which saves a billed check. */
  async peek<Row>(table: Table<Row>, id: string): Promise<Row> {
    return (await this.#draft(table, id)).record as Row;
  }

  /** Like `open`, but it is written even if unedited. Whoever changes a record's pointers does this. */
  async touch<Row>(table: Table<Row>, id: string): Promise<Row> {
    const draft = await this.#draft(table, id);
    draft.touched = true;
    return draft.record as Row;
  }

  wasStored(record: object): boolean {
    return [...this.#drafts.values()].some((draft) => draft.record === record && draft.version > 0);
  }

  concernsErased(): boolean {
    return [...this.#drafts.values()].some(({ record }) => (record as Erasable).erased);
  }

  /** A later write to the same item replaces an earlier one. */
  write(write: Write): void {
    const { pk, sk } = keyOfWrite(write);
    this.#writes.set(JSON.stringify([pk, sk]), write);
  }

  put(key: Key, data: unknown, expiresAt?: number): void {
    this.write({ op: "put", item: { version: 1, ...key, data, ...(expiresAt && { expiresAt }) } });
  }

  remove(key: Key): void {
    this.write({ op: "delete", key });
  }

  /** The pointers of a record that has been touched, as they will be after this commit. */
  async pointers(pk: Ref, prefix: string): Promise<Pointer[]> {
    const found = new Map<string, Pointer>();
    const range = { pks: [pk], ...startingWith(prefix), limit: 1000 };
    for await (const items of pages((after) => itemPage<Pointer>(this.store, { ...range, after }))) {
      for (const { sk, data } of items) found.set(sk, data);
    }
    for (const write of this.#writes.values()) {
      const key = keyOfWrite(write);
      if (key.pk !== pk || !key.sk.startsWith(prefix)) continue;
      if (write.op === "put") found.set(key.sk, write.item.data as Pointer);
      else found.delete(key.sk);
    }
    return [...found.values()];
  }

  emit(change: Change, subject?: Subject, about?: Ref): void {
    this.announcements.push({ change, ...(subject && { subject }), ...(about && { about }) });
  }

  /** Leaves work for later, which starts only if this commit holds. */
  spawn(task: Task, dueAt = this.now): void {
    this.write(putTask(task, dueAt, this.cause));
  }

  markStale(customerId: string, staleness: Staleness): void {
    this.staleCustomers.set(customerId, { ...this.staleCustomers.get(customerId), ...staleness });
  }

  /** Empty when nothing changed. Whoever changes a record afterwards also refreshes what follows it. */
  writes(): Write[] {
    const edits: Write[] = [];
    const checks: Write[] = [];
    for (const draft of this.#drafts.values()) {
      const { key, index, version, record } = draft;
      if (isEdited(draft)) {
        const item = { version: version + 1, ...key, data: record, ...(index && { index }) };
        edits.push({ op: "put", item, ifVersion: version });
      } else if (draft.guarded) {
        checks.push({ op: "check", key, ifVersion: version });
      }
    }
    return edits.length || this.#writes.size ? [...edits, ...checks, ...this.#writes.values()] : [];
  }
}
