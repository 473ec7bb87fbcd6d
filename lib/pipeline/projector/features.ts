// What the features add to the pipeline. `lib/api/features.ts` gathers them, so the pipeline imports none.
import type { Commit } from "../../engine/commit.ts";
import type { TaskHandlers } from "../../engine/handlers.ts";
import type { Entry, Verdict } from "../../engine/ledger.ts";
import type { StripeContext } from "../../engine/ports.ts";
import type { Rebuild } from "../../engine/rebuilds.ts";
import type { TaskKind } from "../../engine/tasks.ts";

/** Joins a commit that is about to close. It learns what changed from `commit.edits` and `commit.announcements`. */
export type Observer = (commit: Commit, entry: Entry, verdict: Verdict) => Promise<void> | void;

export interface Feature<Kinds extends TaskKind = never> {
  tasks: TaskHandlers<Kinds>;
  /** These may still change what a customer holds. */
  beforeCustomersSettle?: readonly Observer[];
  /** These see the customers' snapshots as they will be stored. */
  afterCustomersSettle?: readonly Observer[];
  /** Each runs at every sweep. */
  sweeps?: readonly ((context: PipelineContext) => Promise<void>)[];
  rebuilds?: readonly Rebuild[];
}

/** The tasks that the projector carries out itself. */
export type ProjectorTaskKind = "request" | "replay" | "release" | "rebuildStep" | "rebuildRecord";

export type Features = Required<Feature<Exclude<TaskKind, ProjectorTaskKind>>>;

export interface PipelineContext extends StripeContext {
  /** Loaded at the first commit, so that a check or a spend does without. */
  features(): Promise<Features>;
}
