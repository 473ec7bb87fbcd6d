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
import type { Task, TaskKind } from "../../engine/tasks.ts";
import { applyEvent } from "./apply-event.ts";
import type { PipelineContext } from "./features.ts";

declare module "../../engine/tasks.ts" {
  interface Tasks {
    /** Projects a ledger entry again. */
    replay: { entryId: string };
    /** Lets an entry expire, now that its failure is resolved. */
    release: { entryId: string };
  }
}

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

async function runTask(commit: Commit, task: Task, context: PipelineContext): Promise<void> {
  switch (task.kind) {
    case "request":
      return;
    case "replay":
      return replay(commit, task.entryId, context);
    case "release":
      return setEntryExpiry(context.store, task.entryId, expiryFrom(commit.now));
  }
  const { tasks } = await context.features();
  return (tasks[task.kind] as TaskHandler<TaskKind>).run(commit, task, context);
}

export async function applyEntry(commit: Commit, entry: Entry, context: PipelineContext): Promise<Verdict> {
  if (!isTask(entry)) return applyEvent(commit, context.settings.mode, entry);
  await runTask(commit, entry.task, context);
  return COMPLETED;
}
