// Reads whose cost has a ceiling, however much is stored.
import type { Page } from "./reading.ts";
import type { Range, ReadStore } from "./store.ts";

/** With `capped`, there are more than `count`. */
export interface Count {
  count: number;
  capped: boolean;
}

const COUNT_CAP = 1000;
const SEARCH_STEP = 100;
const SEARCH_STEPS = 5;

export interface Paging {
  limit: number;
  after?: string | undefined;
}

/** A row, and where a list resumes after it. */
export type Placed<Row> = [place: string, row: Row];

export async function countIndexed(store: ReadStore, range: Omit<Range, "limit">): Promise<Count> {
  const { length } = await store.queryIndex({ ...range, limit: COUNT_CAP + 1 });
  return { count: Math.min(length, COUNT_CAP), capped: length > COUNT_CAP };
}

/** Fills a page with the rows that `keep` takes. It gives up after a few hundred, with a short page and a cursor. */
export async function search<Row>(
  read: (paging: Paging) => Promise<Page<Placed<Row>>>,
  keep: (row: Row) => boolean,
  { limit, after }: Paging,
): Promise<Page<Row>> {
  const found: Placed<Row>[] = [];
  let next = after;
  for (let step = 0; step < SEARCH_STEPS && found.length < limit; step++) {
    const page = await read({ after: next, limit: step ? SEARCH_STEP : limit });
    found.push(...page.rows.filter(([, row]) => keep(row)));
    next = page.next;
    if (next === undefined) break;
  }
  return {
    rows: found.slice(0, limit).map(([, row]) => row),
    next: found.length > limit ? found[limit - 1]?.[0] : next,
  };
}
