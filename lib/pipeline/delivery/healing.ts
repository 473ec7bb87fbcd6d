// Failed deliveries are tried again with no person and no new traffic, and a receiver that stays dead is given up.
import { afterPass, duePass, type Health, isDead } from "../../billing/delivery/health.ts";
import { canHeal, chooseProbes } from "../../billing/delivery/retries.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { inHealingRound } from "./attempts.ts";
import { type Delivery, failedList } from "./deliveries.ts";
import { readHealth, updateHealth } from "./health.ts";
import { type Receiver, receivers, updateReceivers } from "./receivers.ts";
import { startRounds } from "./replay.ts";

const PAGE = 400;
const PROBES_OF_NEWEST_PAGE = 100;
const PROBES_OF_OLDER_PAGE = 10;

export async function healDeliveries(commit: Commit, task: TaskOf<"healDeliveries">, context: Context): Promise<void> {
  const { receiverId, pass, healedAt, after } = task;
  const request = { pks: [failedList(receiverId)], descending: true, after, limit: PAGE };
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, request);
  const healable = rows.map(({ data }) => data).filter((failed) => canHeal(failed, commit.now));
  const probes = after === undefined ? PROBES_OF_NEWEST_PAGE : PROBES_OF_OLDER_PAGE;
  const chosen = new Set(pass === "probe" ? chooseProbes(healable, probes) : healable);
  const items = rows.filter(({ data }) => chosen.has(data));
  await startRounds(context, items, (failed) => inHealingRound(failed, healedAt, commit.now));
  if (next) commit.spawn({ ...task, after: next });
}

async function startDuePass(context: Context, receiverId: string): Promise<void> {
  const now = context.clock.now();
  const [failure] = await context.store.queryIndex({ pk: failedList(receiverId), limit: 1 });
  await updateHealth(context, receiverId, (health, also) => {
    const pass = duePass(health, now);
    if (!pass) return health;
    if (failure) also.push(putTask({ kind: "healDeliveries", receiverId, pass, healedAt: health.healedAt }, now));
    return afterPass(health, pass, now);
  });
}

const mustGiveUp = ({ status, statusChangedAt = 0 }: Receiver, health: Health): boolean =>
  status === "active" && isDead(health, statusChangedAt);

async function giveUp(context: Context, receiverId: string, health: Health): Promise<void> {
  const now = context.clock.now();
  const givenUp = { status: "paused", isGivenUp: true, statusChangedAt: now, updatedAt: now } as const;
  await updateReceivers(context, (all) =>
    all.map((each) => (each.id === receiverId && mustGiveUp(each, health) ? { ...each, ...givenUp } : each)),
  );
}

/** Runs at every sweep, so there is no timer to lose. */
export async function tendReceivers(context: Context): Promise<void> {
  const { store, settings, clock } = context;
  const active = (await readSingleton(store, receivers)).filter(({ status }) => status === "active");
  const ids = active.map(({ id }) => id);
  const healths = await readHealth(store, ids);
  await concurrently(active.entries(), 8, async ([n, receiver]) => {
    const health = healths[n] as Health;
    if (mustGiveUp(receiver, health)) await giveUp(context, receiver.id, health);
    else if (settings.catalogue.autoReplay && duePass(health, clock.now())) await startDuePass(context, receiver.id);
  });
}
