// One typed record in a store.
import type { GuapStore, GuapStoreRecord } from "../stores/store.ts";

const FORMAT = 1;

export const DAY_SECONDS = 86_400;

/** The store and the clock that the parts of the receiver share. */
export interface Backend {
  store: GuapStore;
  now(): number;
}

export interface Held<Data> {
  data: Data | undefined;
  version: string | null;
}

export class Slot<Data> {
  readonly #store: GuapStore;
  readonly #key: string;
  readonly #keepSeconds: number | undefined;

  constructor(store: GuapStore, name: readonly unknown[], keepSeconds?: number) {
    this.#store = store;
    // JSON keeps the parts apart, and escapes the characters that databases refuse.
    this.#key = JSON.stringify(name);
    this.#keepSeconds = keepSeconds;
  }

  #record(data: Data | undefined): GuapStoreRecord {
    return { value: JSON.stringify({ format: FORMAT, data }), version: crypto.randomUUID() };
  }

  async read(): Promise<Held<Data>> {
    const record = await this.#store.get(this.#key);
    if (!record) return { data: undefined, version: null };
    const { format, data } = JSON.parse(record.value);
    if (format !== FORMAT) throw new Error(`The store has a record of format ${format}. Upgrade billhook/sdk`);
    return { data, version: record.version };
  }

  /** Even with no data it makes a new version, which defeats every `replace` that began before it. */
  write(data?: Data): Promise<void> {
    return this.#store.put(this.#key, this.#record(data), this.#keepSeconds);
  }

  /** Gives the new version, or null if the record has changed since `version` was read. */
  async replace(version: string | null, data: Data): Promise<string | null> {
    const record = this.#record(data);
    return (await this.#store.putIf(this.#key, version, record, this.#keepSeconds)) ? record.version : null;
  }
}
