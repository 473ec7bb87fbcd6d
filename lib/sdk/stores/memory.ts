import type { GuapStore, GuapStoreRecord } from "./store.ts";

const GENERATION_SIZE = 100_000;

/** For tests and single processes: a restart forgets it. Of the records that may expire, it keeps the last 100,000. */
export function createMemoryGuapStore(): GuapStore {
  const lasting = new Map<string, GuapStoreRecord>();
  let [young, old] = [new Map<string, GuapStoreRecord>(), new Map<string, GuapStoreRecord>()];

  const find = (key: string): GuapStoreRecord | undefined => lasting.get(key) ?? young.get(key) ?? old.get(key);

  function write(key: string, record: GuapStoreRecord, keepSeconds: number | undefined): void {
    lasting.delete(key);
    if (young.size >= GENERATION_SIZE) [young, old] = [new Map(), young];
    (keepSeconds === undefined ? lasting : young).set(key, Object.freeze({ ...record }));
  }

  return {
    get: async (key) => find(key) ?? null,
    put: async (key, record, keepSeconds) => write(key, record, keepSeconds),
    async putIf(key, expected, record, keepSeconds): Promise<boolean> {
      if ((find(key)?.version ?? null) !== expected) return false;
      write(key, record, keepSeconds);
      return true;
    },
  };
}
