// DynamoDB under contention, which DynamoDB Local does not show. The real store talks to it, so its retries count.

import type { DynamoClient } from "../../lib/aws/dynamo-client.ts";
import { DynamoStore } from "../../lib/aws/dynamo-store.ts";
import { packData } from "../../lib/aws/item-data.ts";
import { type Attributes, itemAttributes } from "../../lib/aws/items.ts";
import type { Clock } from "../../lib/engine/ports.ts";
import { ConflictError } from "../../lib/engine/store/errors.ts";
import { type Item, type Key, keyOfWrite, type Store, type Write } from "../../lib/engine/store/store.ts";
import { applied } from "../../lib/local/conditions.ts";
import type { Random } from "../../lib/testing/random.ts";
import type { MemoryStore } from "../../test/simulation/world/memory-store.ts";
import { sizeOf } from "../aws/capacity.ts";

export const MODEL = {
  callMs: [5, 10],
  transactionMs: 20,
  /** For how long, in its middle, a transaction holds its items. */
  lockMs: 10,
  unitsPerSecond: 1000,
  /** An item can save up only this long a share of them. */
  burstMs: 100,
} as const;

const KB = 1024;

const nameOf = ({ pk, sk }: Key): string => `${pk.length} ${pk}${sk}`;

const refusal = (name: string, reason?: string): Error =>
  Object.assign(
    new Error(name),
    { name, $metadata: { httpStatusCode: 400 } },
    reason && { CancellationReasons: [{ Code: reason }] },
  );

const packedData = new WeakMap<object, Uint8Array>();

/** An add leaves the data as it is, so it is packed once. */
function attributesOf(item: Item): Attributes {
  const data = Object(item.data) as object;
  const packed = packedData.get(data) ?? packData(item);
  packedData.set(data, packed);
  return itemAttributes(item, packed);
}

const bytesOf = (item: Item | undefined): number =>
  item ? sizeOf(attributesOf(item) as Parameters<typeof sizeOf>[0]) : 0;

export class ContendedTable implements Store {
  /** The write units taken from the item that took the most. */
  mostUnits = 0;
  readonly #items: MemoryStore;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #locked = new Set<string>();
  readonly #budgets = new Map<string, { left: number; at: number; taken: number }>();

  constructor(items: MemoryStore, clock: Clock, random: Random) {
    this.#items = items;
    this.#clock = clock;
    this.#random = random;
  }

  /** It takes effect halfway. */
  async #call<Result>(effect: () => Promise<Result>): Promise<Result> {
    const [least, most] = MODEL.callMs;
    const ms = least + Math.floor(this.#random() * (most - least + 1));
    await this.#clock.sleep(Math.floor(ms / 2));
    return effect().finally(() => this.#clock.sleep(Math.ceil(ms / 2)));
  }

  /** A write is charged by the item's size, even if its condition then fails. */
  #charge(write: Write, factor: number): boolean {
    const before = this.#items.item(keyOfWrite(write));
    const units = factor * Math.max(1, Math.ceil(Math.max(bytesOf(before), bytesOf(applied(write, before))) / KB));
    const [name, now, perMs] = [nameOf(keyOfWrite(write)), this.#clock.now(), MODEL.unitsPerSecond / 1000];
    const { left = 0, at = 0, taken = 0 } = this.#budgets.get(name) ?? {};
    const saved = Math.min(MODEL.burstMs * perMs, left + (now - at) * perMs);
    if (saved < units) return false;
    this.#budgets.set(name, { left: saved - units, at: now, taken: taken + units });
    this.mostUnits = Math.max(this.mostUnits, taken + units);
    return true;
  }

  async #apply(writes: readonly Write[], failed: Error): Promise<void> {
    await this.#items.write(writes).catch((error) => Promise.reject(error instanceof ConflictError ? failed : error));
  }

  #writeAlone(write: Write): Promise<object> {
    return this.#call(async () => {
      if (this.#locked.has(nameOf(keyOfWrite(write)))) throw refusal("TransactionConflictException");
      if (!this.#charge(write, 1)) throw refusal("ThrottlingException");
      await this.#apply([write], refusal("ConditionalCheckFailedException"));
      return write.op === "add" ? { Attributes: attributesOf(this.#items.item(write.key) as Item) } : {};
    });
  }

  async #transact(writes: readonly Write[]): Promise<object> {
    const travel = (): Promise<void> => this.#clock.sleep((MODEL.transactionMs - MODEL.lockMs) / 2);
    const cancelled = (reason: string): Error => refusal("TransactionCanceledException", reason);
    const names = writes.map((write) => nameOf(keyOfWrite(write)));
    await travel();
    try {
      if (names.some((name) => this.#locked.has(name))) throw cancelled("TransactionConflict");
      if (!writes.every((write) => this.#charge(write, 2))) throw cancelled("ThrottlingError");
      for (const name of names) this.#locked.add(name);
      await this.#clock.sleep(MODEL.lockMs);
      for (const name of names) this.#locked.delete(name);
      await this.#apply(writes, cancelled("ConditionalCheckFailed"));
      return {};
    } finally {
      await travel();
    }
  }

  #storeThat(send: () => Promise<object>): Store {
    return new DynamoStore(send as DynamoClient, "table", this.#clock);
  }

  get: Store["get"] = (keys) => this.#call(() => this.#items.get(keys));
  query: Store["query"] = (range) => this.#call(() => this.#items.query(range));
  queryIndex: Store["queryIndex"] = (range) => this.#call(() => this.#items.queryIndex(range));
  add: Store["add"] = (write) => this.#storeThat(() => this.#writeAlone(write)).add(write);

  write: Store["write"] = (writes) => {
    const send = (): Promise<object> =>
      writes.length > 1 ? this.#transact(writes) : this.#writeAlone(writes[0] as Write);
    return this.#storeThat(send).write(writes);
  };
}
