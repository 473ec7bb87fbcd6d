// DynamoDB's capacity units, worked out from the calls that the bundles made by AWS's published rules.

import { ATTRIBUTES as A } from "../../lib/aws/table-layout.ts";
import { sum } from "../../lib/billing/common/collections.ts";
import type { AwsCall } from "../../test/cloud/harness/recorder.ts";

/** As on the wire, where binary values are in base64. */
type Value = { S?: string; N?: string; B?: string; L?: Value[]; M?: Attributes };
export type Attributes = Record<string, Value>;

export interface Units {
  read: number;
  write: number;
  indexWrite: number;
  /** Of the item that was written: the first words of its keys. */
  kind?: string;
}

const KB = 1024;
/** What storage is billed for each item and each index entry, on top of its size. */
const STORED_OVERHEAD_BYTES = 100;

/** A list or a map takes 3 bytes, and 1 more for each element. */
function bytesOfValue({ S, N, B, L, M }: Value): number {
  if (M) return 3 + Object.keys(M).length + sizeOf(M);
  if (L) return 3 + sum(L.map((element) => 1 + bytesOfValue(element)));
  return N ? 1 + Math.ceil(N.length / 2) : Buffer.byteLength(S ?? B ?? "", B ? "base64" : "utf8");
}

export const sizeOf = (item: Attributes = {}): number =>
  sum(Object.entries(item).map(([name, value]) => name.length + bytesOfValue(value)));

const nameOf = (item: Attributes): string => JSON.stringify([item[A.pk], item[A.sk]]);

const kindOf = (item: Attributes): string =>
  [item[A.pk]?.S?.split("#")[0], /^[a-z]+(?=#|$)/i.exec(item[A.sk]?.S ?? "")?.[0]].join(" ").trim();

/** The index holds keys only. */
function indexEntryOf(item: Attributes | undefined): Attributes | undefined {
  const keys: string[] = [A.pk, A.sk, A.indexPk, A.indexSk];
  return item?.[A.indexPk] && Object.fromEntries(keys.map((name) => [name, item[name] ?? {}]));
}

const unitsFor = (bytes: number, unitBytes: number): number => Math.max(1, Math.ceil(bytes / unitBytes));

const reading = (read: number): Units => ({ read, write: 0, indexWrite: 0 });

/** An eventually consistent read costs half. */
const shareOf = ({ ConsistentRead }: { ConsistentRead?: boolean }): number => (ConsistentRead ? 1 : 0.5);

function readUnits({ operation, request, response }: AwsCall): number {
  if (operation === "GetItem") return unitsFor(sizeOf(response.Item), 4 * KB) * shareOf(request);
  if (operation === "Query") return unitsFor(sum(response.Items.map(sizeOf)), 4 * KB) * shareOf(request);
  if (operation !== "BatchGetItem") throw new Error(`There is no rule to price DynamoDB's ${operation}`);
  const [asked] = Object.values(request.RequestItems) as [{ Keys: unknown[]; ConsistentRead?: boolean }];
  const found = Object.values<Attributes[]>(response.Responses).flat();
  return (asked.Keys.length - found.length + sum(found.map((item) => unitsFor(sizeOf(item), 4 * KB)))) * shareOf(asked);
}

/** Follows the table through every call, since a write is billed by the larger of the item before and after. */
export class Capacity {
  readonly #items = new Map<string, Attributes | undefined>();

  /** A write that is refused, and a condition check, are billed like any other. */
  #write(action: string, { Item, Key }: { Item?: Attributes; Key?: Attributes }, hasLanded: boolean): Units {
    const name = nameOf((Item ?? Key) as Attributes);
    const kind = kindOf((Item ?? Key) as Attributes) + (action === "ConditionCheck" ? " (checked)" : "");
    const before = this.#items.get(name);
    const after = hasLanded && action === "Delete" ? undefined : (hasLanded && Item) || before;
    this.#items.set(name, after);
    const entries = [indexEntryOf(before), indexEntryOf(after)];
    const hasMoved = JSON.stringify(entries[0]) !== JSON.stringify(entries[1]);
    const indexWrite = hasMoved ? sum(entries.map((entry) => (entry ? unitsFor(sizeOf(entry), KB) : 0))) : 0;
    return { read: 0, write: unitsFor(Math.max(sizeOf(before), sizeOf(Item)), KB), indexWrite, kind };
  }

  unitsOf(call: AwsCall): Units[] {
    const { operation, request, response, status } = call;
    const [, action] = /^(Put|Update|Delete)Item$/.exec(operation) ?? [];
    if (action) return [this.#write(action, { Item: response.Attributes, ...request }, status === 200)];
    if (operation !== "TransactWriteItems") {
      // An update that does not return its item leaves it unknown until it is next read.
      const found = [response.Item ?? [], ...Object.values<Attributes[]>(response.Responses ?? {})].flat();
      for (const item of found) this.#items.set(nameOf(item), item);
      return [reading(readUnits(call))];
    }
    return (request.TransactItems as object[])
      .flatMap((each) => Object.entries(each))
      .map(([name, input]) => this.#write(name, input, status === 200))
      .map((units) => ({ ...units, write: 2 * units.write }));
  }

  storedBytes(): number {
    const rows = [...this.#items.values()].flatMap((item) => [item, indexEntryOf(item)]);
    return sum(rows.map((row) => (row ? sizeOf(row) + STORED_OVERHEAD_BYTES : 0)));
  }
}
