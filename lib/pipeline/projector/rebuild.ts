// Runs a release's rebuilds, one after another. A chain of steps takes each through its table a page at a time, with a
// task for every record, so a crash loses nothing and live events never queue behind more than a page.
import { MINUTE_MS } from "../../billing/common/time.ts";
import { Commit } from "../../engine/commit.ts";
import { traceFollowUps } from "../../engine/follow-ups.ts";
import { type Cause, entryIdOf, putTask } from "../../engine/ledger.ts";
import type { Rebuild } from "../../engine/rebuilds.ts";
import { retrying } from "../../engine/retrying.ts";
import { parseRef, type Ref, shardsOf } from "../../engine/store/keys.ts";
import { indexPage } from "../../engine/store/reading.ts";
import { directoryOf } from "../../engine/store/tables.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { isOfEarlierFormat, raiseFormat } from "../deployment/deployment.ts";
import { REBUILDS, type RebuildPage, type RebuildProgress, rebuildsTable } from "../deployment/rebuild-progress.ts";
import type { PipelineContext } from "./features.ts";

declare module "../../engine/tasks.ts" {
  interface Tasks {
    rebuildStep: object;
    rebuildRecord: { name: string; id: string };
  }
}

/** A page's tasks commit in one transaction of at most 100 writes. */
const RECORDS_PER_PAGE = 90;
/** A page usually ends within this many turns of the change feed. After that, steps come ever more slowly. */
const PROMPT_WAITS = 5;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = MINUTE_MS;
/** A step that is this late has failed, and waits for a person. */
const STALLED_MS = 15 * MINUTE_MS;

const OURS: Cause = { source: { provider: "guapocado" } };

async function spawnStep(commit: Commit, stepAt: number): Promise<void> {
  await commit.update(rebuildsTable, REBUILDS, { stepAt });
  commit.spawn({ kind: "rebuildStep" }, stepAt);
}

/** Has the rebuilds that this table has not had start at `startAt`. Says whether any is under way. */
export function planRebuilds(context: PipelineContext, startAt: number): Promise<boolean> {
  return retrying(context.clock, async () => {
    const names = (await context.features()).rebuilds.map(({ name }) => name);
    const commit = new Commit(context, OURS);
    const known = await commit.read(rebuildsTable, REBUILDS);
    const unneeded = known.unneeded ?? ((await isOfEarlierFormat(context.store)) ? [] : names);
    const seen = new Set([...unneeded, ...known.progress.map(({ name }) => name)]);
    const added = names
      .filter((name) => !seen.has(name))
      .map((name): RebuildProgress => ({ name, status: "waiting", done: 0, failed: 0 }));
    await commit.update(rebuildsTable, REBUILDS, { unneeded, progress: [...known.progress, ...added] });
    if (added.length && known.stepAt === null) await spawnStep(commit, startAt);

    const writes = commit.writes();
    if (writes.length) await context.store.write(writes);
    const { stepAt } = await commit.read(rebuildsTable, REBUILDS);
    return stepAt !== null && commit.now < stepAt + STALLED_MS;
  });
}

/** Undefined for one that a later release has dropped. */
const rebuildNamed = async (context: PipelineContext, name: string): Promise<Rebuild | undefined> =>
  (await context.features()).rebuilds.find((rebuild) => rebuild.name === name);

export async function rebuildRecord(
  commit: Commit,
  { name, id }: TaskOf<"rebuildRecord">,
  context: PipelineContext,
): Promise<void> {
  await (await rebuildNamed(context, name))?.run(commit, id);
}

async function startPage(commit: Commit, { name, table }: Rebuild, after: string | undefined): Promise<RebuildPage> {
  const pks = shardsOf(directoryOf(table.kind));
  const { rows, next = null } = await indexPage(commit.store, { pks, after, limit: RECORDS_PER_PAGE });
  const ids = rows.map(({ key }) => parseRef(key.pk as Ref).id);
  const tasks = ids.map((id) => putTask({ kind: "rebuildRecord", name, id }, commit.now, { ...OURS, rebuild: name }));
  for (const task of tasks) commit.write(task);
  return { size: ids.length, next, unfinished: tasks.map(({ item }) => entryIdOf(item)), waits: 0 };
}

/** Moves one rebuild on. It has no page before its first step, and none after its last. */
async function advance(
  commit: Commit,
  rebuild: Rebuild | undefined,
  before: RebuildProgress,
  page: RebuildPage | null,
): Promise<[RebuildProgress, RebuildPage | null]> {
  const { unfinished, failed } = await traceFollowUps(commit.store, page?.unfinished ?? []);
  const running: RebuildProgress = { ...before, status: "running", failed: before.failed + failed.length };
  if (page && unfinished.length) return [running, { ...page, unfinished, waits: page.waits + 1 }];

  const after = { ...running, done: running.done + (page?.size ?? 0) };
  if (!rebuild || page?.next === null) return [{ ...after, status: "finished" }, null];
  return [after, await startPage(commit, rebuild, page?.next)];
}

const pauseAfter = (waits: number): number =>
  waits < PROMPT_WAITS ? 0 : Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (waits - PROMPT_WAITS));

export async function takeRebuildStep(commit: Commit, context: PipelineContext): Promise<void> {
  const known = await commit.read(rebuildsTable, REBUILDS);
  const current = known.progress.find(({ status }) => status !== "finished");
  if (!current) {
    await commit.update(rebuildsTable, REBUILDS, { stepAt: null });
    return;
  }
  // What an earlier release projected from now on, after a rollback, would never be rebuilt.
  if (current.status === "waiting") await raiseFormat(context);

  const [moved, page] = await advance(commit, await rebuildNamed(context, current.name), current, known.page);
  const progress = known.progress.map((each) => (each === current ? moved : each));
  await commit.update(rebuildsTable, REBUILDS, { progress, page });
  await spawnStep(commit, commit.now + pauseAfter(page?.waits ?? 0));
}
