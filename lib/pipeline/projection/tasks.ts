// The tasks that projection gives itself.
import type { StripeObjectType } from "../../billing/stripe/event-types.ts";
import { readObject } from "../../billing/stripe/read.ts";
import type { Commit } from "../../engine/commit.ts";
import type { TaskHandlers } from "../../engine/handlers.ts";
import type { Ref } from "../../engine/store/keys.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { applyFact } from "./apply-fact.ts";
import { fetchLineItems } from "./line-items.ts";
import { applyCatalogue, refresh, refreshList, refreshShard } from "./refresh.ts";

interface ProjectionTasks {
  /** Derives these records again. */
  refresh: { refs: Ref[] };
  /** Refreshes what the pointers under `prefix` name; with `parent`, only those that follow it. */
  refreshList: { pk: Ref; prefix: string; parent?: Ref; after?: string };
  /** Refreshes one shard of the directory of records. */
  refreshShard: { pk: string; after?: string };
  applyCatalogue: object;
  /** `sessionId` is that of a Checkout Session or of an invoice. */
  fetchLineItems: { sessionId: string; tries: number };
  /** An object read from Stripe's API. `readAt` is Stripe's time from before it was asked for. */
  import: { objectType: StripeObjectType; object: unknown; readAt: number; isBackfill: boolean };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends ProjectionTasks {}
}

/** Projects an object that was read from Stripe's API. */
export async function importObject(commit: Commit, task: Omit<TaskOf<"import">, "kind">): Promise<void> {
  const { objectType, object, readAt, isBackfill } = task;
  const fact = readObject(objectType, object, readAt);
  if (!fact) return;
  commit.cause = { ...commit.cause, source: { provider: "stripe", objectId: fact.id, objectType } };
  await applyFact(commit, fact, isBackfill);
}

export const projectionTasks: TaskHandlers<keyof ProjectionTasks> = {
  refresh: { run: refresh },
  refreshList: { run: refreshList },
  refreshShard: { run: refreshShard },
  applyCatalogue: { run: applyCatalogue },
  fetchLineItems: { run: fetchLineItems, callsStripe: true },
  import: { run: importObject },
};
