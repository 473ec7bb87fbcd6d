// Failed deliveries are tried again with no person and no new traffic.
import { afterPass, duePass, type Health } from "../../billing/delivery/health.ts";
import { canHeal } from "../../billing/delivery/retries.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { inHealingRound } from "./attempts.ts";
import { type Delivery, failedList } from "./deliveries.ts";
import { giveUp, mustGiveUp, reconsider } from "./giving-up.ts";
import { readHealth, updateHealth } from "./health.ts";
import { isGivenUp, receivers } from "./receivers.ts";
import { startRounds } from "./replay.ts";

const PAGE = 400;

export async function healDeliveries(commit: Commit, task: TaskOf<"healDeliveries">, context: Context): Promise<void> {
  const { receiverId, healedAt, includesExpired, after } = task;
  const request = { pks: [failedList(receiverId)], descending: true, after, limit: PAGE };
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, request);
  const items = rows.filter(({ data }) => includesExpired || canHeal(data, commit.now));
  await startRounds(context, items, (failed) => inHealingRound(failed, healedAt, commit.now));
  if (next) commit.spawn({ ...task, after: next });
}

async function startDuePass(context: Context, receiverId: string): Promise<void> {
  const now = context.clock.now();
  const [failure] = await context.store.queryIndex({ pk: failedList(receiverId), limit: 1 });
  await updateHealth(context, receiverId, (health, also) => {
    const pass = duePass(health, now);
    if (!pass) return health;
    if (failure) also.push(putTask({ kind: "healDeliveries", receiverId, healedAt: health.healedAt }, now));
    return afterPass(health, pass, now);
  });
}

/** Runs at every sweep, so there is no timer to lose. */
export async function tendReceivers(context: Context): Promise<void> {
  const { store, settings, clock } = context;
  const all = await readSingleton(store, receivers);
  const tended = all.filter((receiver) => receiver.status === "active" || isGivenUp(receiver));
  const ids = tended.map(({ id }) => id);
  const healths = await readHealth(store, ids);
  await concurrently(tended.entries(), 8, async ([n, receiver]) => {
    const health = healths[n] as Health;
    if (isGivenUp(receiver)) await reconsider(context, receiver, health);
    else if (mustGiveUp(receiver, health)) await giveUp(context, receiver.id, health);
    else if (settings.catalogue.autoReplay && duePass(health, clock.now())) await startDuePass(context, receiver.id);
  });
}
