import type { JobName } from "./jobs.ts";

/** One step of a job. `stepId` is the id of its own entry, and it acts only while the job is waiting for that one. */
export type StripeTask = { kind: "stripeJob"; name: JobName; stepId: string };
