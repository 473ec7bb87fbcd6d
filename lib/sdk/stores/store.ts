export interface GuapStoreRecord {
  value: string;
  /** Different for every write. */
  version: string;
}

/**
 * Where `createGuapLocal` keeps its claims, snapshots and cached answers. A read sees every write that has returned.
 * A record written with `keepSeconds` may be deleted once they have passed; any other is kept.
 */
export interface GuapStore {
  get(key: string): Promise<GuapStoreRecord | null>;
  put(key: string, record: GuapStoreRecord, keepSeconds?: number): Promise<void>;
  /** Writes only if the stored version is `expected`, which is null for no record, as one atomic step. */
  putIf(key: string, expected: string | null, record: GuapStoreRecord, keepSeconds?: number): Promise<boolean>;
}
