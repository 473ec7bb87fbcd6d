// How far the sweeper has got in the logs, which are sorted by time.
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { sortable } from "../../engine/store/keys.ts";

/** Longer than any function can run, plus the index's lag: no entry older than this is still to appear. */
export const GRACE_MS = 5 * MINUTE_MS;
/** Clocks that differ by this little are in order. */
const SKEW_MS = MINUTE_MS;
/** The clock may have gone back a good while before it is noticed. To check an entry twice does no harm. */
const REWIND_MS = 60 * MINUTE_MS;

export type Cursors = Record<string, string>;

/** For each shard of the logs, the last entry that the sweeper found finished. */
export const sweepCursors: Singleton<Cursors> = singleton("sweep", {});

/** Once the clock has gone back, new entries land behind the cursors, where no sweep would look. */
export async function currentCursors(context: Pick<Context, "store" | "clock">): Promise<Cursors> {
  const now = context.clock.now();
  const cursors = await readSingleton(context.store, sweepCursors);
  const furthestPossible = sortable(now - GRACE_MS + SKEW_MS);
  if (Object.values(cursors).every((place) => place < furthestPossible)) return cursors;
  const earlier = sortable(now - REWIND_MS);
  return updateSingleton(context, sweepCursors, (stored) => {
    const rewound = Object.entries(stored).filter(([, place]) => place > earlier);
    return { ...stored, ...Object.fromEntries(rewound.map(([shard]) => [shard, earlier])) };
  });
}

/** A cursor that someone else has moved since `from` was read stays where they put it. */
export async function moveCursors(context: Context, from: Cursors, to: Cursors): Promise<void> {
  await updateSingleton(context, sweepCursors, (stored) => {
    const moves = Object.entries(to).filter(([shard]) => stored[shard] === from[shard]);
    return { ...stored, ...Object.fromEntries(moves) };
  });
}
