// A table is a kind of record: one item for each id, changed only under a version check.
import { refOf, shardOf } from "./keys.ts";
import { getAll } from "./reading.ts";
import type { Key, ReadStore } from "./store.ts";

export interface Table<Row> {
  kind: string;
  /** A record that is not stored yet. A stored one that lacks a newer field takes it from here. */
  blank: Row;
  /** The index lists its records, in the shards of `directoryOf`, so that all of them can be derived again. */
  isListed?: boolean;
  /** Its sort key in that list. The default is its id. */
  listedAs?: (id: string) => string;
}

export const recordKey = (kind: string, id: string): Key => ({ pk: refOf(kind, id), sk: "record" });

export const directoryOf = (kind: string): string => `all#${kind}`;

export const recordIndex = ({ kind, isListed, listedAs }: Table<unknown>, id: string): Key | undefined =>
  isListed ? { pk: shardOf(directoryOf(kind), id), sk: listedAs?.(id) ?? id } : undefined;

export const withDefaults = <Row>({ blank }: Table<Row>, stored: unknown): Row => ({ ...blank, ...(stored as Row) });

export async function readRecords<Row>(store: ReadStore, table: Table<Row>, ids: readonly string[]): Promise<Row[]> {
  const keys = ids.map((id) => recordKey(table.kind, id));
  return (await getAll<Row>(store, keys)).map((item) => withDefaults(table, item?.data));
}

export const readRecord = async <Row>(store: ReadStore, table: Table<Row>, id: string): Promise<Row> =>
  (await readRecords(store, table, [id]))[0] as Row;
