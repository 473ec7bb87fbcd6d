// Hands a ledger entry to what carries it out.
import type { Commit } from "../../engine/commit.ts";
import type { TaskHandler } from "../../engine/handlers.ts";
import {
  COMPLETED,
  type Entry,
  entryKey,
  isTask,
  type Outcome,
  outcomeKey,
  putOutcome,
  setEntryExpiry,
  type Verdict,
} from "../../engine/ledger.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Task, TaskKind, TaskOf } from "../../engine/tasks.ts";
import { applyEvent } from "./apply-event.ts";
import type { PipelineContext, ProjectorTaskKind } from "./features.ts";
import { rebuildRecord, takeRebuildStep } from "./rebuild.ts";

type Run<Kind extends TaskKind> = (
  commit: Commit,
  task: TaskOf<Kind>,
  context: PipelineContext,
) => Promise<void> | void;

/** Facts merge idempotently, so a completed event can be applied again. A completed task has nothing left to do. */
async function replay(commit: Commit, entryId: string, context: PipelineContext): Promise<void> {
  const entry = (await getOne<Entry>(commit.store, entryKey(entryId)))?.data;
  const outcome = await getOne<Outcome>(commit.store, outcomeKey(entryId));
  const hasFailed = outcome?.data.status === "failed";
  if (!entry || (isTask(entry) && !hasFailed)) return;
  if (isTask(entry)) commit.cause = entry.cause;
  const verdict = await applyEntry(commit, entry, context);
  if (outcome && verdict.status !== outcome.data.status) {
    commit.write(putOutcome({ ...outcome.data, ...verdict, at: commit.now }, outcome.version));
    if (hasFailed) commit.spawn({ kind: "release", entryId });
  }
}

const projectorTasks: { [Kind in ProjectorTaskKind]: Run<Kind> } = {
  request: () => {},
  replay: (commit, { entryId }, context) => replay(commit, entryId, context),
  release: (commit, { entryId }, { store }) => setEntryExpiry(store, entryId, expiryFrom(commit.now)),
  rebuildStep: (commit, _, context) => takeRebuildStep(commit, context),
  rebuildRecord,
};

const isProjectors = (kind: TaskKind): kind is ProjectorTaskKind => Object.hasOwn(projectorTasks, kind);

async function handlerOf(
  context: PipelineContext,
  kind: TaskKind,
): Promise<{ run: Run<TaskKind>; callsStripe?: true }> {
  if (isProjectors(kind)) return { run: projectorTasks[kind] as Run<TaskKind> };
  const handler = (await context.features()).tasks[kind] as TaskHandler<TaskKind> | undefined;
  return handler ?? { run: () => Promise.reject(new Error(`No task is called ${kind}`)) };
}

export async function callsStripe(context: PipelineContext, task: Task): Promise<boolean> {
  // The entry that is replayed may be a task that does.
  return task.kind === "replay" || (await handlerOf(context, task.kind)).callsStripe === true;
}

export async function applyEntry(commit: Commit, entry: Entry, context: PipelineContext): Promise<Verdict> {
  if (!isTask(entry)) return applyEvent(commit, context.settings.mode, entry);
  const { run } = await handlerOf(context, entry.task.kind);
  await run(commit, entry.task, context);
  return COMPLETED;
}
