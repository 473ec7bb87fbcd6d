// The store of one API call. It adds the call's audit entry to the first write, so that both land or neither does.
import { ConflictError, UnavailableError } from "../../engine/store/errors.ts";
import { MAX_TRANSACTION_WRITES, type Store, type Write } from "../../engine/store/store.ts";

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

export function auditedStore(inner: Store, entryWrites: () => Promise<Write[]>): AuditedStore {
  let isCarrying = false;

  async function noting(work: Promise<void>): Promise<void> {
    try {
      await work;
      audited.hasChanged = true;
    } catch (error) {
      if (error instanceof UnavailableError) audited.hasChanged = true;
      throw error;
    }
  }

  async function writeWithEntry(writes: readonly Write[]): Promise<void> {
    const together = [...writes, ...(await entryWrites())];
    if (together.length > MAX_TRANSACTION_WRITES) return noting(inner.write(writes));
    try {
      await noting(inner.write(together));
      audited.hasEntry = true;
    } catch (error) {
      // The conflict of a lone write has to mean that its condition failed, and not that two transactions met.
      if (error instanceof ConflictError && writes.length === 1) return noting(inner.write(writes));
      throw error;
    }
  }

  async function write(writes: readonly Write[]): Promise<void> {
    if (audited.hasEntry || isCarrying) return noting(inner.write(writes));
    isCarrying = true;
    try {
      await writeWithEntry(writes);
    } finally {
      isCarrying = false;
    }
  }

  const store = new Proxy(inner, {
    get: (target, method: keyof Store) => (method === "write" ? write : target[method].bind(target)),
  });
  innerStores.set(store, inner);
  const audited: AuditedStore = { store, hasChanged: false, hasEntry: false };
  return audited;
}
