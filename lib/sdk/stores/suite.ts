// What `createGuapLocal` relies on in a store, as cases that any test runner can run.
import type { GuapStore, GuapStoreRecord } from "./store.ts";

export interface GuapStoreCase {
  name: string;
  /** Rejects if the store is at fault. It uses keys of its own, so the store need not be empty. */
  run(store: GuapStore): Promise<void>;
}

const RACERS = 16;

const record = (value: string): GuapStoreRecord => ({ value, version: crypto.randomUUID() });

function check(holds: boolean, expectation: string): void {
  if (!holds) throw new Error(`The store is at fault: ${expectation}`);
}

async function checkHolds(store: GuapStore, key: string, expected: GuapStoreRecord | undefined): Promise<void> {
  const found = await store.get(key);
  const isSame = expected ? found?.value === expected.value && found.version === expected.version : found === null;
  check(isSame, expected ? "get must give the last record written" : "get must give null for a key never written");
}

async function race(store: GuapStore, key: string, expected: string | null): Promise<void> {
  const records = Array.from({ length: RACERS }, (_, n) => record(String(n)));
  const results = await Promise.all(records.map((each) => store.putIf(key, expected, each)));
  const winners = records.filter((_, n) => results[n]);
  check(winners.length === 1, `one of several putIf at once must win, but ${winners.length} did`);
  await checkHolds(store, key, winners[0]);
}

const CASES: Record<string, (store: GuapStore, key: string) => Promise<void>> = {
  "has nothing under a new key": (store, key) => checkHolds(store, key, undefined),

  async "gives the last record put, with or without an expiry"(store, key): Promise<void> {
    for (const keepSeconds of [undefined, 3600, undefined]) {
      const next = record(`kept for ${keepSeconds}`);
      await store.put(key, next, keepSeconds);
      await checkHolds(store, key, next);
    }
  },

  async "creates a record only where there is none"(store, key): Promise<void> {
    const first = record("first");
    check(!(await store.putIf(key, "some version", first)), "putIf must refuse a version when there is no record");
    check(await store.putIf(key, null, first, 3600), "putIf must create a record");
    check(!(await store.putIf(key, null, record("second"))), "putIf must not create a record twice");
    await checkHolds(store, key, first);
  },

  async "replaces only the version expected"(store, key): Promise<void> {
    const [first, second] = [record("first"), record("second")];
    await store.put(key, first);
    check(await store.putIf(key, first.version, second, 3600), "putIf must replace the version expected");
    check(!(await store.putIf(key, first.version, record("third"))), "putIf must refuse an outdated version");
    await checkHolds(store, key, second);
  },

  "lets one of many create a record": (store, key) => race(store, key, null),

  async "lets one of many replace a record"(store, key): Promise<void> {
    const first = record("first");
    await store.put(key, first);
    await race(store, key, first.version);
  },

  async "tells similar keys apart"(store, key): Promise<void> {
    const ends = ["", "a", "A", "a ", "%", "_", "'\"\\", "\u00e9", "e\u0301", "😀", "😁", "😀".repeat(400)];
    const written = ends.map((end) => [key + end, record(end)] as const);
    for (const [each, value] of written) await store.put(each, value);
    for (const [each, value] of written) await checkHolds(store, each, value);
  },

  async "keeps 300 KB of text exactly"(store, key): Promise<void> {
    const large = record(JSON.stringify({ z: "\u0000'$1 山田 😀", a: "x".repeat(300_000) }));
    await store.put(key, large);
    await checkHolds(store, key, large);
  },
};

export const guapStoreSuite: readonly GuapStoreCase[] = Object.entries(CASES).map(([name, run]) => ({
  name,
  run: (store) => run(store, `suite ${crypto.randomUUID()}`),
}));
