import type { GetOptions, IndexEntry, Item, Key, Range, ReadStore } from "./store.ts";

export const getAll = <Data>(
  store: ReadStore,
  keys: readonly Key[],
  options?: GetOptions,
): Promise<(Item<Data> | undefined)[]> => store.get(keys, options) as Promise<(Item<Data> | undefined)[]>;

export const getOne = async <Data>(store: ReadStore, key: Key, options?: GetOptions): Promise<Item<Data> | undefined> =>
  (await getAll<Data>(store, [key], options))[0];

/** A range over one or more partitions, which resumes past the sort key `after`. */
export interface PageRequest extends Omit<Range, "pk"> {
  pks: readonly string[];
  after?: string | undefined;
}

export interface Page<Row> {
  rows: Row[];
  /** Where the next page resumes, or undefined after the last. */
  next: string | undefined;
}

const compareBytes = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

async function readPage<Row>(
  read: (range: Range) => Promise<Row[]>,
  sortKey: (row: Row) => string,
  { pks, after, limit, ...range }: PageRequest,
): Promise<Page<Row>> {
  const bounds = { ...range, ...(after !== undefined && { [range.descending ? "to" : "from"]: after }) };
  if (bounds.from && bounds.to && compareBytes(bounds.from, bounds.to) > 0) return { rows: [], next: undefined };
  // One more for the row at `after`, and one to learn whether a next page exists.
  const found = (await Promise.all(pks.map((pk) => read({ ...bounds, pk, limit: limit + 2 })))).flat();
  const rows = found.filter((row) => sortKey(row) !== after);
  if (pks.length > 1) rows.sort((a, b) => compareBytes(sortKey(a), sortKey(b)) * (range.descending ? -1 : 1));
  return { rows: rows.slice(0, limit), next: rows.length > limit ? sortKey(rows[limit - 1] as Row) : undefined };
}

export const itemPage = <Data>(store: ReadStore, request: PageRequest): Promise<Page<Item<Data>>> =>
  readPage(
    (range) => store.query(range) as Promise<Item<Data>[]>,
    (item) => item.sk,
    request,
  );

export const indexPage = (store: ReadStore, request: PageRequest): Promise<Page<IndexEntry>> =>
  readPage(
    (range) => store.queryIndex(range),
    (entry) => entry.index.sk,
    request,
  );

/** The items behind a page of the index, less those that have since left it. */
export async function indexedItemPage<Data>(store: ReadStore, request: PageRequest): Promise<Page<Item<Data>>> {
  const { rows, next } = await indexPage(store, request);
  const items = await getAll<Data>(
    store,
    rows.map(({ key }) => key),
  );
  const isCurrent = (item: Item<Data> | undefined, at: number): item is Item<Data> =>
    item?.index !== undefined && item.index.pk === rows[at]?.index.pk && item.index.sk === rows[at]?.index.sk;
  return { rows: items.filter(isCurrent), next };
}

/** Follows a paged read to its end. */
export async function* pages<Row>(read: (after: string | undefined) => Promise<Page<Row>>): AsyncGenerator<Row[]> {
  let after: string | undefined;
  do {
    const { rows, next } = await read(after);
    yield rows;
    after = next;
  } while (after !== undefined);
}
