// The storage port on DynamoDB.

import { randomUUID } from "node:crypto";
import type { QueryInput, TransactWriteItem } from "@aws-sdk/client-dynamodb";
import { chunks } from "../billing/common/collections.ts";
import { concurrently } from "../engine/concurrently.ts";
import type { Clock } from "../engine/ports.ts";
import { BusyError } from "../engine/refusals.ts";
import { ConflictError, LimitError } from "../engine/store/errors.ts";
import { checkLimits } from "../engine/store/limits.ts";
import {
  type Add,
  type GetOptions,
  type IndexEntry,
  type Item,
  type Key,
  MAX_PARTITION_KEY_BYTES,
  MAX_SORT_KEY_BYTES,
  type Range,
  type Store,
  type Write,
} from "../engine/store/store.ts";
import { call, untilDone } from "./calls.ts";
import type { DynamoClient } from "./dynamo-client.ts";
import { addAction, checkAction, keyCondition, putAction, trimAction } from "./expressions.ts";
import { packData } from "./item-data.ts";
import { type Attributes, indexEntryOf, itemOf, keyAttributes, keyOf } from "./items.ts";
import type { OnWire } from "./json-client.ts";
import { ATTRIBUTES as A, INDEX_NAME } from "./table-layout.ts";

const KEYS_PER_BATCH = 100;
const BATCHES_AT_ONCE = 8;

const fits = (text: string, maxBytes: number): boolean => text !== "" && Buffer.byteLength(text) <= maxBytes;

/** DynamoDB refuses to look for what it could not hold, where the port just finds nothing. */
const canExist = ({ pk, sk }: Key): boolean => fits(pk, MAX_PARTITION_KEY_BYTES) && fits(sk, MAX_SORT_KEY_BYTES);

const isEmpty = ({ pk, from = "", to }: Range): boolean =>
  !fits(pk, MAX_PARTITION_KEY_BYTES) ||
  (to !== undefined && (to === "" || Buffer.compare(Buffer.from(from), Buffer.from(to)) > 0));

const nameOf = (stored: Attributes): string => JSON.stringify(keyOf(stored));

function nullIfThrottled(error: Error): null {
  if (/Throttl|ThroughputExceeded|RequestLimitExceeded/.test(error.name)) return null;
  throw error;
}

export class DynamoStore implements Store {
  readonly #client: DynamoClient;
  readonly #table: string;
  readonly #clock: Clock;

  constructor(client: DynamoClient, table: string, clock: Clock) {
    this.#client = client;
    this.#table = table;
    this.#clock = clock;
  }

  readonly #repeatably: DynamoClient = (operation, input) =>
    call(this.#clock, { name: `DynamoDB ${operation}`, repeatable: true, send: () => this.#client(operation, input) });

  readonly #once: DynamoClient = (operation, input) =>
    call(this.#clock, { name: `DynamoDB ${operation}`, repeatable: false, send: () => this.#client(operation, input) });

  /** Gives the keys that DynamoDB did not get to. */
  async #fetch(keys: Attributes[], found: Map<string, Item>, ConsistentRead: boolean): Promise<Attributes[]> {
    if (keys.length === 1) {
      const { Item } = await this.#repeatably("GetItem", { TableName: this.#table, Key: keys[0], ConsistentRead });
      if (Item) found.set(nameOf(Item), itemOf(Item));
      return [];
    }
    const RequestItems = { [this.#table]: { Keys: keys, ConsistentRead } };
    const { Responses, UnprocessedKeys } = await this.#repeatably("BatchGetItem", { RequestItems });
    for (const stored of Responses?.[this.#table] ?? []) found.set(nameOf(stored), itemOf(stored));
    return UnprocessedKeys?.[this.#table]?.Keys ?? [];
  }

  async get(keys: readonly Key[], { consistent = true }: GetOptions = {}): Promise<(Item | undefined)[]> {
    const wanted = keys.map(keyAttributes);
    const distinct = new Map(wanted.filter((key) => canExist(keyOf(key))).map((key) => [nameOf(key), key]));
    const found = new Map<string, Item>();
    await concurrently(chunks([...distinct.values()], KEYS_PER_BATCH), BATCHES_AT_ONCE, (batch) =>
      untilDone(this.#clock, "DynamoDB BatchGetItem", batch, (left) => this.#fetch(left, found, consistent)),
    );
    return wanted.map((key) => found.get(nameOf(key)));
  }

  /** A page ends at 1 MB, so a short one does not mean that the range is exhausted. */
  async #rows(
    range: Range,
    names: Key,
    source: Pick<QueryInput, "ConsistentRead" | "IndexName">,
  ): Promise<Attributes[]> {
    if (isEmpty(range)) return [];
    if ([range.from, range.to].some((bound) => bound && !fits(bound, MAX_SORT_KEY_BYTES))) {
      throw new LimitError("A key is too long");
    }
    const input = { TableName: this.#table, ...source, ...keyCondition(range, names) };
    const rows: Attributes[] = [];
    let after: Attributes | undefined;
    while (rows.length < range.limit) {
      const page = { ScanIndexForward: !range.descending, Limit: range.limit - rows.length, ExclusiveStartKey: after };
      const { Items = [], LastEvaluatedKey } = await this.#repeatably("Query", { ...input, ...page });
      rows.push(...Items);
      after = LastEvaluatedKey;
      if (!after) break;
    }
    return rows;
  }

  async query(range: Range): Promise<Item[]> {
    return (await this.#rows(range, { pk: A.pk, sk: A.sk }, { ConsistentRead: true })).map(itemOf);
  }

  async queryIndex(range: Range): Promise<IndexEntry[]> {
    return (await this.#rows(range, { pk: A.indexPk, sk: A.indexSk }, { IndexName: INDEX_NAME })).map(indexEntryOf);
  }

  async write(writes: readonly Write[]): Promise<void> {
    const packed = new Map(writes.flatMap((write) => (write.op === "put" ? [[write.item, packData(write.item)]] : [])));
    const bytesOf = (item: Item): Uint8Array => packed.get(item) as Uint8Array;
    checkLimits(writes, (item) => bytesOf(item).length);
    const [first] = writes;
    if (!first) return;
    if (writes.length === 1) return this.#writeAlone(first, bytesOf);
    const TransactItems = writes.map((write) => this.#actionOf(write, bytesOf));
    // With its token, a transaction that did land is not applied again.
    await this.#repeatably("TransactWriteItems", { TransactItems, ClientRequestToken: randomUUID() });
  }

  #actionOf(write: Write, bytesOf: (item: Item) => Uint8Array): OnWire<TransactWriteItem> {
    switch (write.op) {
      case "put":
        return { Put: putAction(this.#table, write, bytesOf(write.item)) };
      case "add":
        return { Update: addAction(this.#table, write) };
      case "trim":
        return { Update: trimAction(this.#table, write) };
      case "delete":
        return { Delete: { TableName: this.#table, Key: keyAttributes(write.key) } };
      case "check":
        return { ConditionCheck: checkAction(this.#table, write.key, write.ifVersion) };
    }
  }

  /** A transaction costs double, so a lone write does without one. */
  async #writeAlone(write: Write, bytesOf: (item: Item) => Uint8Array): Promise<void> {
    if (write.op === "put") {
      await this.#once("PutItem", putAction(this.#table, write, bytesOf(write.item)));
    } else if (write.op === "delete") {
      await this.#once("DeleteItem", { TableName: this.#table, Key: keyAttributes(write.key) });
    } else if (write.op === "add") {
      await this.add(write);
    } else if (write.op === "trim") {
      await this.#once("UpdateItem", trimAction(this.#table, write));
    } else {
      const [item] = await this.get([write.key]);
      if ((item?.version ?? 0) !== write.ifVersion) throw new ConflictError("A condition did not hold");
    }
  }

  /** An item that is throttled has more writers than it can take, so waiting would only hold this function. */
  async add(write: Add): Promise<Item> {
    checkLimits([write]);
    const input = { ...addAction(this.#table, write), ReturnValues: "ALL_NEW" } as const;
    const answer = await call(this.#clock, {
      name: "DynamoDB UpdateItem",
      repeatable: false,
      send: () => this.#client("UpdateItem", input).catch(nullIfThrottled),
    });
    if (!answer) throw new BusyError("There are too many spends on this meter at once. Try again");
    return itemOf(answer.Attributes as Attributes);
  }
}
