// What carries out a task. A handler changes the store through its commit, unless its type says otherwise.
import type { Commit } from "./commit.ts";
import type { StripeContext } from "./ports.ts";
import type { TaskKind, TaskOf } from "./tasks.ts";

/** It has no store and no queue. The commit has a store to read. */
export type TaskContext = Omit<StripeContext, "store" | "queue">;

interface Handler {
  /** It may wait seconds for Stripe's API, so it runs apart from Stripe's events, which it would hold up. */
  callsStripe?: true;
}

interface CommittingHandler<Kind extends TaskKind> extends Handler {
  writesOutsideCommit?: never;
  run: (commit: Commit, task: TaskOf<Kind>, context: TaskContext) => Promise<void> | void;
}

/** What it writes or sends by itself stands even if the commit fails, so it must be safe to repeat. */
interface DirectHandler<Kind extends TaskKind> extends Handler {
  writesOutsideCommit: true;
  run: (commit: Commit, task: TaskOf<Kind>, context: StripeContext) => Promise<void> | void;
}

export type TaskHandler<Kind extends TaskKind> = CommittingHandler<Kind> | DirectHandler<Kind>;

export type TaskHandlers<Kinds extends TaskKind = TaskKind> = { [Kind in Kinds]: TaskHandler<Kind> };
