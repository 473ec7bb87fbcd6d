import type { Clock } from "./ports.ts";
import { ConflictError, UnavailableError } from "./store/errors.ts";
import type { Store, Write } from "./store/store.ts";

const MAX_CONFLICTS = 40;
const MAX_OUTAGES = 3;
const MAX_PAUSE_MS = 250;

export const isTransient = (error: unknown): boolean =>
  error instanceof ConflictError || error instanceof UnavailableError;

/** For a race that it is fine to lose: false when another writer got there first. */
export async function tryWrite(store: Store, writes: readonly Write[]): Promise<boolean> {
  try {
    await store.write(writes);
    return true;
  } catch (error) {
    if (error instanceof ConflictError) return false;
    throw error;
  }
}

/**
 * Runs read-then-write work again while it loses races. Work that is `idempotent` is also repeated when the store did
 * not say whether its write landed.
 */
export async function retrying<Result>(
  clock: Clock,
  work: (tries: number) => Promise<Result>,
  { idempotent = true } = {},
): Promise<Result> {
  let conflicts = 0;
  let outages = 0;
  for (;;) {
    try {
      return await work(conflicts + outages);
    } catch (error) {
      if (error instanceof ConflictError) {
        if (++conflicts > MAX_CONFLICTS)
          throw new UnavailableError("Too many writers are contending", { cause: error });
      } else if (!(error instanceof UnavailableError && idempotent && ++outages <= MAX_OUTAGES)) {
        throw error;
      }
      await clock.sleep(Math.random() * Math.min(MAX_PAUSE_MS, 2 ** (conflicts + 3 * outages)));
    }
  }
}
