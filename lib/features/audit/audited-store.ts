// The store of one API call. No write lands before the call's audit entry: that joins the first write, or goes ahead of it.
import { ConflictError, UnavailableError } from "../../engine/store/errors.ts";
import { MAX_TRANSACTION_WRITES, type Store, type Write } from "../../engine/store/store.ts";

export interface EntryOfCall {
  /** To join the call's first write. */
  writes(): Promise<Write[]>;
  /** Stores it by itself, as one whose outcome is unknown. */
  writeAhead(): Promise<void>;
}

export interface AuditedStore {
  store: Store;
  /** Whether anything was written, or may have been. */
  hasChanged: boolean;
  /** Whether the entry is known to be stored. */
  hasEntry: boolean;
}

const innerStores = new WeakMap<Store, Store>();

/** For a write that is no change in itself, such as taking a lease. It neither carries the call's entry nor causes one. */
export const unaudited = (store: Store): Store => innerStores.get(store) ?? store;

export function auditedStore(inner: Store, entry: EntryOfCall): AuditedStore {
  let carrying: Promise<void> | undefined;

  async function noting(work: Promise<void>): Promise<void> {
    try {
      await work;
      audited.hasChanged = true;
    } catch (error) {
      if (error instanceof UnavailableError) audited.hasChanged = true;
      throw error;
    }
  }

  async function writeAfterEntry(writes: readonly Write[]): Promise<void> {
    await entry.writeAhead();
    audited.hasEntry = true;
    await noting(inner.write(writes));
  }

  async function writeWithEntry(writes: readonly Write[]): Promise<void> {
    const together = [...writes, ...(await entry.writes())];
    if (together.length > MAX_TRANSACTION_WRITES) return writeAfterEntry(writes);
    try {
      await noting(inner.write(together));
      audited.hasEntry = true;
    } catch (error) {
      // The conflict of a lone write has to mean that its condition failed, and not that two transactions met.
      if (error instanceof ConflictError && writes.length === 1) return writeAfterEntry(writes);
      throw error;
    }
  }

  async function write(writes: readonly Write[]): Promise<void> {
    while (carrying) await Promise.allSettled([carrying]);
    if (audited.hasEntry) return noting(inner.write(writes));
    carrying = writeWithEntry(writes).finally(() => {
      carrying = undefined;
    });
    return carrying;
  }

  const store = new Proxy(inner, {
    get: (target, method: keyof Store) => (method === "write" ? write : target[method].bind(target)),
  });
  innerStores.set(store, inner);
  const audited: AuditedStore = { store, hasChanged: false, hasEntry: false };
  return audited;
}
