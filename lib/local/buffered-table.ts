// An LMDB table whose changes wait in memory until they are flushed. Reads see them meanwhile.
import type { Range } from "../engine/store/store.ts";
import { type Bounds, boundsOf, type Files } from "./database.ts";

interface Row {
  key: Buffer;
  value: Buffer | null;
}

export class BufferedTable {
  readonly #table: Files["items"];
  /** By place. Null is a removal. */
  readonly #waiting = new Map<string, Buffer | null>();

  constructor(table: Files["items"]) {
    this.#table = table;
  }

  get waitingCount(): number {
    return this.#waiting.size;
  }

  get(place: string): Buffer | undefined {
    const waiting = this.#waiting.get(place);
    return waiting === undefined ? this.#table.get(Buffer.from(place)) : (waiting ?? undefined);
  }

  set(place: string, value: Buffer | null): void {
    this.#waiting.set(place, value);
  }

  /** The range's values, parsed. For `pastTo`, see `boundsOf`. */
  scan<Value>(range: Range, pastTo: string): Value[] {
    const { descending, limit } = range;
    const bounds = boundsOf(range, pastTo);
    const waiting = this.#waitingRows(bounds);
    // Each change that waits may remove a row.
    const flushed = this.#flushedRows(bounds, { ...range, limit: limit + waiting.length });
    const latest = new Map([...flushed, ...waiting].map((row) => [row.key.toString(), row]));
    const rows = [...latest.values()].sort((a, b) => a.key.compare(b.key) * (descending ? -1 : 1));
    const values = rows.flatMap(({ value }) => value ?? []).slice(0, limit);
    return values.map((value) => JSON.parse(value.toString()));
  }

  #flushedRows({ low, high }: Bounds, { descending, limit }: Range): Iterable<Row> {
    const direction = descending
      ? { start: high, end: low, reverse: true, exclusiveStart: true, inclusiveEnd: true }
      : { start: low, end: high };
    return this.#table.getRange({ ...direction, limit });
  }

  #waitingRows({ prefix, low, high }: Bounds): Row[] {
    const rows: Row[] = [];
    for (const [place, value] of this.#waiting) {
      if (place.startsWith(prefix)) rows.push({ key: Buffer.from(place), value });
    }
    return rows.filter(({ key }) => key.compare(low) >= 0 && key.compare(high) < 0);
  }

  /** Takes what waits now. `write` belongs in a batch, and `forget` comes once that has committed. */
  beginFlush(): { write(): void; forget(): void } {
    const changes = [...this.#waiting];
    return {
      write: (): void => {
        for (const [place, value] of changes) {
          if (value) this.#table.put(Buffer.from(place), value);
          else this.#table.remove(Buffer.from(place));
        }
      },
      forget: (): void => {
        for (const [place, value] of changes) if (this.#waiting.get(place) === value) this.#waiting.delete(place);
      },
    };
  }
}
