import type { Feature } from "../../pipeline/projector/features.ts";
import { scheduleCatchUp } from "./catch-up.ts";
import type { JobName } from "./jobs.ts";
import { runStep } from "./step.ts";

interface SyncTasks {
  /** One step of a job. `stepId` is the id of its own entry, and it acts only while the job is waiting for that one. */
  stripeJob: { name: JobName; stepId: string };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends SyncTasks {}
}

export const sync: Feature<keyof SyncTasks> = {
  tasks: { stripeJob: { run: runStep, writesOutsideCommit: true, callsStripe: true } },
  sweeps: [scheduleCatchUp],
};
