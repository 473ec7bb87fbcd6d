// What an eventually consistent read may see: the table as it was a second ago.
import type { Item, Key } from "../../../lib/engine/store/store.ts";

const LAG_MS = 1000;

export class Replica {
  /** Oldest first. */
  readonly #recent: { key: Key; before: Item | undefined; at: number }[] = [];
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  #catchUp() {
    const now = this.#now();
    while (this.#recent.length && Math.abs(now - this.#recent[0].at) >= LAG_MS) this.#recent.shift();
  }

  noteChange(key: Key, before: Item | undefined) {
    this.#catchUp();
    this.#recent.push({ key, before, at: this.#now() });
  }

  item({ pk, sk }: Key, current: Item | undefined) {
    this.#catchUp();
    const unseen = this.#recent.find(({ key }) => key.pk === pk && key.sk === sk);
    return unseen ? unseen.before : current;
  }
}
