// The items that were lately read or written, which are the ones likely to be read. It spares parsing them again.
import type { Item } from "../engine/store/store.ts";

const GENERATION_BYTES = 1_000_000;

export class RecentItems {
  /** By place. Null says that there is no such item. */
  #newer = new Map<string, Item | null>();
  #older = new Map<string, Item | null>();
  #newerBytes = 0;

  get(place: string): Item | null | undefined {
    const item = this.#newer.get(place);
    return item === undefined ? this.#older.get(place) : item;
  }

  set(place: string, item: Item | null, bytes = 0): void {
    this.#newer.set(place, item);
    this.#newerBytes += place.length + bytes;
    if (this.#newerBytes < GENERATION_BYTES) return;
    this.#older = this.#newer;
    this.#newer = new Map();
    this.#newerBytes = 0;
  }
}
