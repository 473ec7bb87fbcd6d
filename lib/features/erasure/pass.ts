// All erasures share one pass over the ledger. One that comes while it is under way joins it where it stands, and is
// done when the pass has come round to that place again. Nothing lists a customer's ledger entries, since that would
// cost a write for every event to serve a rare request.
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { newTaskId } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { sortable } from "../../engine/store/keys.ts";
import { itemPage } from "../../engine/store/reading.ts";
import type { Item, Store } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { failedList, openList } from "../../pipeline/delivery/deliveries.ts";
import { receivers } from "../../pipeline/delivery/receivers.ts";
import { NEXT_PASS_MS } from "../../pipeline/projection/erasure.ts";
import { scrubDeliveryPage, scrubLedgerPage } from "./pages.ts";
import {
  hasReached,
  NOT_BEGUN,
  PASS_ID,
  type Pass,
  type Position,
  passes,
  progressKey,
  type StoredProgress,
} from "./progress.ts";

/** Erasures wait here, and do not write to the pass's record, so that they never make one of its steps start over. */
const WAITING = "erasure#waiting";
const JOINERS_PER_STEP = 40;
/** A pass that has stood still this long has lost its task to a failure. */
const STALLED_MS = 5 * MINUTE_MS;

interface Joiner {
  /** Null for a later check, which has no progress to report. */
  customerId: string | null;
}

export function joinPass(commit: Commit, customerId: string | null): void {
  commit.put({ pk: WAITING, sk: newTaskId() }, { customerId } satisfies Joiner);
  commit.spawn({ kind: "startErasurePass" });
}

/** A pass that is under way finds who waits by itself. */
export async function startPass(commit: Commit): Promise<void> {
  const { goal, position, steppedAt } = await commit.peek(passes, PASS_ID);
  if (goal && commit.now < steppedAt + STALLED_MS) return;
  const [waiting] = await commit.store.query({ pk: WAITING, limit: 1 });
  if (!waiting && !goal) return;
  await commit.update(passes, PASS_ID, { goal: goal ?? position, steppedAt: commit.now });
  commit.spawn({ kind: "stepErasurePass" });
}

async function admit(commit: Commit, pass: Pass, joiners: Item<Joiner>[]): Promise<Pass> {
  const { now } = commit;
  const goal = { ...pass.position, lap: pass.position.lap + 1 };
  const progress: StoredProgress = { ...NOT_BEGUN, joined: { goal, entriesChecked: pass.entriesChecked } };
  for (const { pk, sk, data } of joiners) {
    commit.remove({ pk, sk });
    if (data.customerId !== null) commit.put(progressKey(data.customerId), progress);
  }
  // The index may have lagged, and an attempt in flight may yet write down the event that it read before the erasure.
  if (pass.recheckAt < now + NEXT_PASS_MS / 2) {
    const recheckAt = now + NEXT_PASS_MS;
    commit.spawn({ kind: "recheckErasures", after: sortable(now - NEXT_PASS_MS), until: recheckAt }, recheckAt);
    await commit.update(passes, PASS_ID, { recheckAt });
  }
  return commit.update(passes, PASS_ID, { goal, until: now, steppedAt: now });
}

async function startOfNextList({ store }: Commit, { lap, list }: Position): Promise<Position> {
  const lists = (await readSingleton(store, receivers)).flatMap(({ id }) => [failedList(id), openList(id)]);
  const following = lists.sort().find((each) => each > list);
  return following ? { lap, list: following, after: "" } : { lap: lap + 1, list: "", after: "" };
}

async function advance(commit: Commit, store: Store, pass: Pass): Promise<Pass> {
  const { position, until } = pass;
  const after = position.after || undefined;
  const { checked, next } = position.list
    ? { checked: 0, next: await scrubDeliveryPage(commit, store, position.list, after) }
    : await scrubLedgerPage(commit, store, after, until);
  return commit.update(passes, PASS_ID, {
    position: next === undefined ? await startOfNextList(commit, position) : { ...position, after: next },
    entriesChecked: pass.entriesChecked + checked,
    steppedAt: commit.now,
  });
}

export async function stepPass(commit: Commit, _: TaskOf<"stepErasurePass">, { store }: Context): Promise<void> {
  const stored = await commit.read(passes, PASS_ID);
  if (!stored.goal) return;
  const waiting = await itemPage<Joiner>(commit.store, { pks: [WAITING], limit: JOINERS_PER_STEP });
  const joined = waiting.rows.length ? await admit(commit, stored, waiting.rows) : stored;
  const { position, goal } = waiting.next === undefined ? await advance(commit, store, joined) : joined;
  if (goal && !hasReached(position, goal)) return commit.spawn({ kind: "stepErasurePass" });
  await commit.update(passes, PASS_ID, { goal: null });
  // One that began to wait during this step has seen the pass under way, and has not started it.
  commit.spawn({ kind: "startErasurePass" });
}

export async function recheck(commit: Commit, task: TaskOf<"recheckErasures">, { store }: Context): Promise<void> {
  const { next } = await scrubLedgerPage(commit, store, task.after, task.until);
  if (next) commit.spawn({ ...task, after: next });
}
